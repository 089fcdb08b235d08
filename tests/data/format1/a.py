from svmrates.svm.losses import Quadratic


class L(Quadratic):
    pass
