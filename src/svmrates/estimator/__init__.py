"""The Gaussian-kernel SVM as a scikit-learn classifier."""
