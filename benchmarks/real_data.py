"""GaussianSVC against the faster of SVC and scikit-learn-intelex, with the hinge loss.

A ratio is the peer's time over ours. Name sections on the command line to run only those.
"""

import os
import pickle
import sys
import warnings
from functools import partial
from pathlib import Path
from subprocess import check_output
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from common import is_selected, measure_cold_seconds
from datasets import UNTUNED_NAMES, Dataset, list_keel_names, load_dataset
from scipy.stats import gmean
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from timing import measure_seconds, print_header, print_row

from svmrates import GaussianSVC
from svmrates.svm.losses import LOSSES

INTELEX_SCRIPT = Path(__file__).resolve().with_name("intelex_peer.py")
INTELEX_PYTHON = INTELEX_SCRIPT.parents[1] / ".venv-intelex/bin/python"
LARGE_CASES = [
    ("magic", 10, 0.5),
    ("letter", 10, 0.0625),
    ("adult", 1, 0.05),
    ("ijcnn1", 32, 2),
    ("cod-rna", 10, 0.5),
    ("skin", 10, 30),
]
"""The data set, C and gamma."""
KEEL_SETTINGS, MAX_KEEL_ROWS = [(1, 1), (10, 1), (100, 0.3), (10, 5)], 5000
"""Each setting is C, and gamma times d."""
QUERY_COUNT, BUDGET_SECONDS = 500, 0.03


class Case(NamedTuple):
    name: str
    data: Dataset
    c: float
    gamma: float


class Comparison(NamedTuple):
    """Our time for a fit, the faster peer with its ratio, and SVC's ratios for predictions."""

    seconds: float
    peer: str
    fit_ratio: float
    batch_ratio: float
    row_ratio: float


def time_model(model: SVC | GaussianSVC, data: Dataset) -> np.ndarray:
    """Return the seconds for a fit, and for predicting `QUERY_COUNT` rows and one row."""
    fit = measure_cold_seconds(partial(model.fit, data.x, data.y), BUDGET_SECONDS)[0]
    calls = (partial(model.predict, data.test_x[:count]) for count in (QUERY_COUNT, 1))
    model.predict(data.test_x[:1])  # The first prediction prepares the support vectors.
    return np.array([fit, *(measure_seconds(call, BUDGET_SECONDS / 3)[0] for call in calls)])


def compare_cases(cases: list[Case]) -> list[Comparison]:
    """Return the comparison of each case. One process times scikit-learn-intelex on all."""
    request = pickle.dumps([(*case.data[:2], case.c, case.gamma, BUDGET_SECONDS) for case in cases])
    output = check_output([INTELEX_PYTHON, INTELEX_SCRIPT], input=request)
    comparisons = []
    for (_, data, c, gamma), intelex in zip(cases, map(float, output.split()), strict=True):
        own = time_model(GaussianSVC(sigma=gamma**-0.5, lam=1 / (2 * c * len(data.y))), data)
        svc = time_model(SVC(C=c, gamma=gamma), data)
        seconds, peer = min((svc[0], "SVC"), (intelex, "intelex"))
        comparisons.append(Comparison(own[0], peer, seconds / own[0], *(svc / own)[1:]))
    return comparisons


def print_cases(cases: list[Case]) -> None:
    columns = "Our s", "Fastest peer", "Fit's ratio", f"{QUERY_COUNT} rows'", "One row's"
    print_header("Data", "m, d", "C, gamma", *columns)
    for (name, data, c, gamma), comparison in zip(cases, compare_cases(cases), strict=True):
        print_row(name, "{}, {}".format(*data.x.shape), f"{c:g}, {gamma:.2g}", *comparison)


def run_large() -> None:
    print_cases([Case(name, load_dataset(name), c, gamma) for name, c, gamma in LARGE_CASES])


def run_keel() -> None:
    """Print geometric means, and the least ratio of each set on which a peer's fit is faster."""
    groups: dict[str, list[Case]] = {"two classes": [], "more classes": [], "not tuned on": []}
    for name in list_keel_names() + UNTUNED_NAMES:
        data = load_dataset(name, MAX_KEEL_ROWS)
        group = "two classes" if len(set(data.y)) == 2 else "more classes"
        cases = groups["not tuned on" if name in UNTUNED_NAMES else group]
        cases += [Case(name, data, c, gamma / data.x.shape[1]) for c, gamma in KEEL_SETTINGS]
    columns = "Fit's ratio", f"{QUERY_COUNT} rows'", "One row's", "Its least", "Slower fits"
    print_header("KEEL sets", "Fits", *columns)
    for group, cases in groups.items():
        results, slower = compare_cases(cases), {}
        for case, result in sorted(zip(cases, results, strict=True), key=lambda p: p[1].fit_ratio):
            if result.fit_ratio < 1:
                slower.setdefault(case.name, f"{case.name} {result.fit_ratio:.2f} ({result.peer})")
        ratios = np.array([result[2:] for result in results])
        print_row(group, len(cases), *gmean(ratios), ratios[:, 2].min(), ", ".join(slower.values()))


def run_sparse() -> None:
    """No solver was tuned on reuters. Gamma is that of `sigma="scale"`."""
    datasets = {"reuters, TF-IDF": load_dataset("reuters")}
    for name in ("splice", "mushroom", "marketing"):
        x, y, test_x, test_y = load_dataset(name, MAX_KEEL_ROWS)
        encode = OneHotEncoder(drop="if_binary").fit(np.vstack([x, test_x])).transform
        datasets[f"{name}, one-hot"] = Dataset(encode(x), y, encode(test_x), test_y)
    cases = []
    for name, data in datasets.items():
        model = GaussianSVC().fit(data.x[:500], data.y[:500])
        GaussianSVC(cache_size=1).fit(data.x[:500], data.y[:500])  # This loads the float32 loops.
        cases.append(Case(name, data, 1, model.sigma_**-2))
    print_cases(cases)


def run_smooth() -> None:
    x, y, *_ = load_dataset("magic", 10_000)
    ridge = partial(KernelRidge(alpha=1, kernel="rbf", gamma=0.1).fit, x, 2.0 * (y == y[0]) - 1)
    ridge_seconds = measure_seconds(ridge, BUDGET_SECONDS)[0]
    print_header("Loss, on 10000 rows of magic", "Our s", "Ratio to KernelRidge")
    for loss in [name for name in LOSSES if name != "hinge"]:
        GaussianSVC(loss).fit(np.eye(4), [0, 1, 0, 1])  # This loads the compiled loops.
        fit = partial(GaussianSVC(loss, 0.1**-0.5).fit, x, y)
        print_row(loss, seconds := measure_seconds(fit, BUDGET_SECONDS)[0], ridge_seconds / seconds)


def run_first_fit() -> None:
    """Print the time of a new process's first fit, with Numba's cache empty and then filled."""
    code = """
import sys, time, numpy as np
from svmrates import GaussianSVC
x, start = np.random.default_rng(0).normal(size=(200, 10)), time.perf_counter()
GaussianSVC(sys.argv[1]).fit(x, x[:, 0] > 0)
print(time.perf_counter() - start)"""
    print_header("Loss", "First fit of an installation, s", "Of a later process, s")
    for loss in ("hinge", "logistic"):
        with TemporaryDirectory() as directory:
            command = [sys.executable, "-c", code, loss]
            env = os.environ | {"NUMBA_CACHE_DIR": directory}
            print_row(loss, *(float(check_output(command, env=env)) for _ in range(2)))


if __name__ == "__main__":
    warnings.simplefilter("error", ConvergenceWarning)
    GaussianSVC().fit(np.eye(6), np.arange(6) % 3).predict(np.eye(6))  # This loads Numba.
    GaussianSVC(cache_size=1).fit(np.eye(400), np.arange(400) % 2)  # Likewise, for float32.
    for run in (run_large, run_keel, run_sparse, run_smooth, run_first_fit):
        if is_selected(run.__name__.removeprefix("run_")):
            run()
