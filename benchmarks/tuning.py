"""GaussianSVCCV against GridSearchCV(SVC) on a given grid, and against liquidSVM on its own.

A ratio is the peer's CPU time over ours. Name sections on the command line to run only those.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import check_output
from tempfile import TemporaryDirectory

import numpy as np
from common import is_selected
from datasets import Dataset, load_dataset
from scipy.stats import gmean, sem
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC
from timing import measure_seconds, print_header, print_row

from svmrates import GaussianSVC, GaussianSVCCV

PEER_SCRIPT = Path(__file__).resolve().with_name("liquidsvm_peer.py")
PEER_PYTHON = PEER_SCRIPT.parents[1] / ".venv-liquidsvm/bin/python"
C_VALUES, SCALED_GAMMAS, FOLD_COUNT = np.logspace(-2, 3, 10), np.logspace(-2, 2, 10), 5
"""The given grid, with gamma times d."""
SAMPLED = [(i, j) for i in range(10) for j in range(10) if (i + 2 * j) % 5 == 0]
"""A fifth of the grid, with each C and each gamma twice."""
LOSSES = ["hinge", "quadratic", "truncated_quadratic", "logistic", "power_hinge", "cosh"]
LOSSES += ["exponential_hinge"]
GRID_CASES = [
    ("australian", 500, 7),
    ("vehicle", 500, 7),
    ("yeast1", 1000, 4),
    ("letter", 1000, 0),
    ("texture", 1500, 0),
    ("spambase", 2000, 0),
    ("satimage", 2000, 0),
    ("page-blocks0", 4000, 0),
    ("banana", 4200, 0),
    ("twonorm", 5000, 0),
    ("magic", 10_000, 0),
    ("skin", 10_000, 0),
]
"""The data set, its rows, and how many of `LOSSES` have their scores compared.

No solver was tuned on texture or satimage.
"""
MAX_COMPLETE_ROWS = 1000
"""With more, SVC's search is timed on one fold and on `SAMPLED`."""
PEER_NAMES = ["german", "segment", "banana", "phoneme", "spambase", "satimage", "optdigits", "ring"]
PEER_ROWS, PEER_SEEDS = 1500, range(10, 13)


def measure_cpu_seconds[T](function: Callable[[], T]) -> tuple[float, T]:
    return measure_seconds(function, 0.1, clock=time.process_time)


def compare_grid_searches(name: str, m: int, compared_count: int) -> None:
    """Print a row. The difference is the largest in a mean score on `SAMPLED`, for any loss."""
    x, y, *_ = load_dataset(name, m)
    gammas, splits = SCALED_GAMMAS / x.shape[1], [*StratifiedKFold(FOLD_COUNT).split(x, y)]
    sigmas, lams = gammas**-0.5, 1 / (2 * C_VALUES * len(splits[0][0]))
    is_complete = m <= MAX_COMPLETE_ROWS
    indices = [*np.ndindex(len(lams), len(sigmas))] if is_complete else SAMPLED
    candidates = [{"C": [C_VALUES[i]], "gamma": [gammas[j]]} for i, j in indices]
    search = GridSearchCV(SVC(), candidates, cv=splits if is_complete else splits[:1], refit=False)
    svc_seconds = measure_cpu_seconds(partial(search.fit, x, y))[0]
    svc_seconds *= len(lams) * len(sigmas) * FOLD_COUNT / (len(indices) * search.n_splits_)
    ratios, differences = [], []
    for loss in LOSSES:
        model = GaussianSVCCV(sigmas, lams, splits, loss=loss)
        ratios.append(svc_seconds / measure_cpu_seconds(partial(model.fit, x, y))[0])
        if loss in LOSSES[:compared_count]:
            candidates = [{"lam": [lams[i]], "sigma": [sigmas[j]]} for i, j in SAMPLED]
            search = GridSearchCV(GaussianSVC(loss), candidates, cv=splits, refit=False).fit(x, y)
            scores = model.cv_results_["mean_test_score"].reshape(len(lams), -1)
            errors = scores[*np.transpose(SAMPLED)] - search.cv_results_["mean_test_score"]
            differences.append(np.abs(errors).max())
    labels = name, "{}, {}".format(*x.shape), len(model.classes_), svc_seconds
    print_row(*labels, *ratios, f"{max(differences):.4f}" if differences else "")


def run_grid() -> None:
    print_header("Data", "m, d", "Classes", "SVC s", *LOSSES, "Score difference")
    for case in GRID_CASES:
        compare_grid_searches(*case)


def compare_default_grids(data: Dataset) -> tuple[float, float, float]:
    """Return the ratio, liquidSVM's test error, and ours less that, both in percent."""
    classes, class_index = np.unique(data.y, return_inverse=True)
    with TemporaryDirectory() as directory:
        np.savez(path := Path(directory, "case.npz"), x=data.x, y=class_index, queries=data.test_x)
        output = check_output([PEER_PYTHON, PEER_SCRIPT, path], text=True)
    peer_seconds, predicted = json.loads(output.splitlines()[-1])
    seconds, model = measure_cpu_seconds(partial(GaussianSVCCV().fit, data.x, data.y))
    peer_error = 100 * np.mean(classes[np.intp(predicted)] != data.test_y)
    error = 100 * (1 - model.score(data.test_x, data.test_y))
    return peer_seconds / seconds, peer_error, error - peer_error


def run_liquidsvm() -> None:
    """Print means over random splits, each tested on all other rows, with standard errors."""
    if not PEER_PYTHON.exists():
        print(f"\nliquidSVM is not compared: {PEER_PYTHON} does not exist.")
        return
    print_header("Data", "Ratio", "liquidSVM's error, %", "Ours less that", "Standard error")
    means = []
    for name in PEER_NAMES:
        datasets = (load_dataset(name, PEER_ROWS, seed) for seed in PEER_SEEDS)
        ratios, errors, differences = np.transpose([*map(compare_default_grids, datasets)])
        means.append((gmean(ratios), errors.mean(), differences.mean()))
        print_row(name, *means[-1], sem(differences))
    ratios, errors, differences = np.transpose(means)
    print_row("all", gmean(ratios), errors.mean(), differences.mean(), sem(differences))


if __name__ == "__main__":
    for loss in LOSSES[:3]:  # This loads or compiles the path solvers, and the votes.
        GaussianSVCCV(2, 2, loss=loss).fit(np.eye(20), np.arange(20) % 3)
    for run in (run_grid, run_liquidsvm):
        if is_selected(run.__name__.removeprefix("run_")):
            run()
