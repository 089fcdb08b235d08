from svmrates.svm.losses import Logistic


class L(Logistic):
    pass
