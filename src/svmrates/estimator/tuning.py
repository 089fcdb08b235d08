"""The classifier that chooses sigma and lambda by cross-validation."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import check_cv
from sklearn.utils._param_validation import Interval, StrOptions

from ..svm.design import Array
from ..svm.kernel_matrix import DEFAULT_CACHE_BYTES
from ..svm.losses import Loss
from .classifier import POSITIVE, BaseGaussianSVC, GaussianSVC
from .cross_validation import Split, iterate_validation_scores
from .fitting import SolverOptions
from .multiclass import select_classes
from .ties import compute_max_tied_sigma
from .training_set import TrainingSet

GRID_SIZE = 10
MAX_RELATIVE_SIGMA = 8.0  # Of the data's scale. A wider kernel is almost linear on the data.
MIN_RELATIVE_SIGMA = 0.25  # With few features the grid goes on to the spacing of the points.
MIN_C, MAX_C = 0.1, 3000.0  # Of the default lambdas, as 1 / (2 lambda m).
MIN_SCREENED_ROWS = 500  # With fewer, the whole grid is quick, and half of them would mislead.
SCREENING_SPLITS, KEPT_SIGMAS = 2, 3
EXTRA_LAMS = 2  # Kept beyond a sigma's best in the screening, as more rows may prefer less penalty.
TOLERANCE_PER_ROW = 5e-8  # Of a fit that is only scored. Flipped signs cancel among more rows.
MIN_TOLERANCE, MAX_TOLERANCE = 1e-5, 3e-4
TIED_TOLERANCE = 1e-12  # It resolves ties. They need a narrow kernel, for which it costs little.
SCREENING_TOLERANCE = 3e-3  # Its errors are far below those of halving the rows.


class GaussianSVCCV(BaseGaussianSVC):
    """`GaussianSVC` with sigma and lambda chosen from a grid by cross-validation.

    The scores are those of `GridSearchCV` over `GaussianSVC`. For each sigma, all folds and
    lambdas share the kernel matrix, and each fit starts from that of the next larger lambda.
    The best candidate is then fitted to all the data.

    If both `sigmas` and `lams` are None and there are 500 rows or more, the grid is first screened
    on half of the training rows of two splits. Only the best three sigmas are then cross-validated,
    each down to two lambdas below its best. The other candidates have NaN as their score.

    Parameters
    ----------
    sigmas : array-like, int or None, default=None
        The kernel's widths, or their number, which by default is 10. Those fall geometrically from
        8 to min(1/4, m^(-1/d)) times the root mean square distance of a point from the mean.
    lams : array-like, int or None, default=None
        The penalties, or their number, which by default is 10. For those, C = 1 / (2 lam m) rises
        geometrically from 0.1 to 3000.
    cv : int, cross-validation generator or iterable, default=5
        The splits, as for `GridSearchCV`. An integer is the number of stratified folds.
    scoring : str, callable or None, default=None
        A scorer, by default the accuracy. A callable may only pass its X to the prediction methods.
    loss, tol, n_jobs, class_weight, cache_size
        As for `GaussianSVC`. `tol` is that of the final fit. "balanced" class weights are computed
        once, from all the data.

    Attributes
    ----------
    sigma_, lam_ : float
        The candidate with the best mean score. Of equal ones, it is the first in `cv_results_`.
    best_score_ : float
        That score.
    sigmas_, lams_ : ndarray
        The grid.
    cv_results_ : dict of ndarray
        The parameters and the test scores, with the keys and the order of `GridSearchCV`.

    The other attributes are those of `GaussianSVC`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = BaseGaussianSVC._parameter_constraints | {
        "sigmas": ["array-like", Interval(Integral, 1, None, closed="left"), None],
        "lams": ["array-like", Interval(Integral, 1, None, closed="left"), None],
        "cv": ["cv_object"],
        "scoring": [StrOptions(set(get_scorer_names())), callable, None],
    }

    def __init__(
        self,
        sigmas: ArrayLike | None = None,
        lams: ArrayLike | None = None,
        cv: Any = 5,
        *,
        scoring: str | Callable[..., float] | None = None,
        loss: str | Loss = "hinge",
        tol: float = 1e-10,
        n_jobs: int | None = None,
        class_weight: dict[Any, float] | str | None = None,
        cache_size: float = DEFAULT_CACHE_BYTES / 1e6,
    ) -> None:
        self.sigmas = sigmas
        self.lams = lams
        self.cv = cv
        self.scoring = scoring
        self.loss = loss
        self.tol = tol
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.cache_size = cache_size

    def _select_parameters(self, data: TrainingSet, options: SolverOptions) -> tuple[float, float]:
        m, d, scale = data.m, data.x.shape[1], data.compute_scale()
        min_sigma = scale * min(MIN_RELATIVE_SIGMA, m ** (-1 / d))
        self.sigmas_ = _create_grid("sigmas", self.sigmas, scale * MAX_RELATIVE_SIGMA, min_sigma)
        self.lams_ = _create_grid("lams", self.lams, 1 / (2 * MIN_C * m), 1 / (2 * MAX_C * m))
        splits = _list_splits(self.cv, data)
        tolerance = min(max(TOLERANCE_PER_ROW * len(data.labels), MIN_TOLERANCE), MAX_TOLERANCE)
        options = options._replace(tolerance=max(self.tol, tolerance), accepts_residual=True)
        path_lengths = np.full(len(self.sigmas_), len(self.lams_))
        if self.sigmas is None and self.lams is None and len(data.labels) >= MIN_SCREENED_ROWS:
            halves = _select_training_half(splits[:SCREENING_SPLITS], data)
            coarse = options._replace(tolerance=max(self.tol, SCREENING_TOLERANCE))
            means = self._validate_grid(data, halves, path_lengths, coarse).mean(-1)
            means = np.nan_to_num(means, nan=-np.inf)
            path_lengths = means.argmax(0) + 1 + EXTRA_LAMS
            path_lengths[np.argsort(-means.max(0), kind="stable")[KEPT_SIGMAS:]] = 0
        scores = self._validate_grid(
            data, splits, path_lengths, options, compute_max_tied_sigma(data, scale)
        )
        self.cv_results_ = _tabulate_scores(self.sigmas_, self.lams_, scores)
        best = self.cv_results_["rank_test_score"].argmin()
        self.best_score_ = float(self.cv_results_["mean_test_score"][best])
        return self.cv_results_["params"][best]["sigma"], self.cv_results_["params"][best]["lam"]

    def _validate_grid(
        self,
        data: TrainingSet,
        splits: list[Split],
        path_lengths: Array,
        options: SolverOptions,
        max_tied_sigma: float = 0.0,
    ) -> Array:
        """Return the scores by lambda, sigma and split, for each sigma's largest lambdas.

        Up to `max_tied_sigma`, the fits are accurate enough to find ties between classes.
        """
        scores = np.full((len(self.lams_), len(self.sigmas_), len(splits)), np.nan)
        failure_count = 0
        for column in np.flatnonzero(path_lengths):
            rows = np.argsort(-self.lams_)[: path_lengths[column]]
            sigma, lams = self.sigmas_[column], self.lams_[rows]
            tied = options._replace(tolerance=TIED_TOLERANCE)
            sigma_options = tied if sigma <= max_tied_sigma else options
            results = iterate_validation_scores(data, splits, sigma, lams, sigma_options)
            for index, (f, gaps) in enumerate(results):
                scores[rows, column, index] = self._compute_split_scores(data, splits[index], f)
                failure_count += int(np.count_nonzero(~(gaps <= options.tolerance)))
        if failure_count:
            warnings.warn(
                f"{failure_count} cross-validation fits stopped above a relative duality gap of "
                f"{options.tolerance:g}. Larger lams are better conditioned.",
                ConvergenceWarning,
                stacklevel=5,
            )
        return scores

    def _compute_split_scores(
        self, data: TrainingSet, split: Split, class_scores: Array
    ) -> ArrayLike:
        """Return the score of each lambda, given its decision function on the test rows."""
        weights = None if data.sample_weights is None else data.sample_weights[split.test]
        if self.scoring is None:
            predicted = select_classes(class_scores, len(data.classes))
            return np.average(predicted == data.class_index[split.test], 1, weights)
        scorer, classifier = get_scorer(self.scoring), _PrecomputedClassifier(self.loss)
        classifier.classes_ = data.classes
        options = {} if weights is None else {"sample_weight": weights}
        return [scorer(classifier, f, data.labels[split.test], **options) for f in class_scores]


class _PrecomputedClassifier(GaussianSVC):
    """What a scorer receives: a classifier whose X is already its decision function."""

    def decision_function(self, X: ArrayLike) -> Array:
        return np.asarray(X)


def _create_grid(name: str, values: Any, first: float, last: float) -> Array:
    """Return the parameter `name` as an array. A count gives a grid from `first` to `last`."""
    if values is None or isinstance(values, Integral):
        return np.geomspace(first, last, int(values or GRID_SIZE))
    grid = np.array(values, float)
    if grid.ndim != 1 or not len(grid) or not all(value in POSITIVE for value in grid):
        raise ValueError(f"{name} must be a non-empty list, each item {POSITIVE}, not {values}.")
    return grid


def _list_splits(cv: Any, data: TrainingSet) -> list[Split]:
    """Return the splits of `cv` as indices, without the rows of weight 0."""
    rows = np.arange(len(data.labels))
    splits: list[Split] = []
    for indices in check_cv(cv, data.labels, classifier=True).split(data.x, data.labels):
        train, test = (rows[index][data.class_index[index] >= 0] for index in indices)
        if not (len(train) and len(test)):
            raise ValueError(f"Split {len(splits)} of cv has no weight in its train or test rows.")
        splits.append(Split(train, test))
    if not splits:
        raise ValueError(f"cv={cv!r} gives no split. A generator can be used only once.")
    return splits


def _select_training_half(splits: list[Split], data: TrainingSet) -> list[Split]:
    """Return `splits` with only those training rows that are in one stratified random half."""
    shuffled = np.random.default_rng(0).permutation(len(data.labels))
    half = shuffled[data.class_index[shuffled].argsort(kind="stable")][::2]
    halves = [split.train[np.isin(split.train, half)] for split in splits]
    return [Split(h if len(h) else s.train, s.test) for h, s in zip(halves, splits, strict=True)]


def _tabulate_scores(sigmas: Array, lams: Array, scores: Array) -> dict[str, Any]:
    """Return `cv_results_` for `scores`, whose axes are the lambda, the sigma and the split."""
    scores = scores.reshape(-1, scores.shape[-1])
    means = scores.mean(1)
    if np.isnan(means).all():
        raise ValueError("scoring is NaN for every candidate: a test fold may lack a class.")
    return {
        "param_lam": np.repeat(lams, len(sigmas)),
        "param_sigma": np.tile(sigmas, len(lams)),
        "params": [{"lam": lam, "sigma": s} for lam in lams.tolist() for s in sigmas.tolist()],
        **{f"split{index}_test_score": column for index, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(1),
        "rank_test_score": rankdata(np.where(np.isnan(means), np.inf, -means), "min").astype(int),
    }
