"""Learners: each is an algorithm with its settings at one m, and fits a function to a sample."""

from .base import Fit, Learner, LearnerOptions
from .classifier import ExternalClassifier
from .gaussian import GaussianSVM
from .matern import MaternSVM
from .online_classifier import OnlineClassifier
from .polynomial import PolynomialSVM
from .sgd import GaussianSGD, MaternSGD, PolynomialSGD
from .validated import ValidatedSVM

LEARNERS: dict[str, type[Learner]] = {
    learner.name: learner
    for learner in (
        *(GaussianSVM, MaternSVM, PolynomialSVM, ValidatedSVM),
        *(GaussianSGD, MaternSGD, PolynomialSGD),
        *(ExternalClassifier, OnlineClassifier),
    )
}


def select_learner(options: LearnerOptions) -> type[Learner]:
    """Return the registered learner that a study's `learner` key selects."""
    return next(learner for learner in LEARNERS.values() if learner.is_selected(options))


__all__ = ["LEARNERS", "Fit", "Learner", "LearnerOptions", "select_learner"]
