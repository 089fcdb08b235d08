"""A plug-in can import the modules in its own directory."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from svmrates.execution.runner import get_shard_path
from svmrates.study.plugins import Plugins

PLUGIN = """\
from thresholds import THRESHOLD

class Stump:
    def fit(self, x, y):
        from tools.signs import SIGN
        self.sign = SIGN
    def predict(self, x):
        return self.sign * (THRESHOLD - x[:, 0])
"""


def write_plugin(directory, threshold):
    (directory / "tools").mkdir(parents=True)
    (directory / "tools" / "signs.py").write_text("SIGN = 1\n")
    (directory / "thresholds.py").write_text(f"THRESHOLD = {threshold}\n")
    (directory / "mine.py").write_text(PLUGIN)
    return f"{directory}/mine.py:Stump"


def test_a_job_imports_the_siblings_and_the_fingerprint_covers_them(pipeline):
    experiment = {"learner": write_plugin(Path("code"), 0.5), "loss": [], "schedule": []}
    run = pipeline(experiment)
    (name,) = run.plan.shards
    shard_path = get_shard_path(run.directory, name)
    job = ["job", run.snapshot_path, "estimate_risk", shard_path]
    subprocess.run([sys.executable, "-P", "-m", "svmrates", *job], check=True)
    assert len(shard_path.read_text().splitlines()) == 2 + run.plan.fit_count
    names = {name, *pipeline(experiment).plan.shards}
    assert len(names) == 1
    for count, file in enumerate([Path("code/thresholds.py"), Path("code/tools/signs.py")], 2):
        file.write_text(file.read_text() + "\n")
        names |= {*pipeline(experiment).plan.shards}
        assert len(names) == count, file


def test_each_study_gets_the_modules_of_its_own_directory(tmp_path):
    for threshold in (1, 2):
        stump = Plugins().load_classifier(write_plugin(tmp_path / str(threshold), threshold))()
        stump.fit(None, None)
        assert stump.predict(np.zeros((1, 1))) == threshold


def test_two_siblings_of_one_name_in_one_study_are_rejected(tmp_path):
    plugins = Plugins()
    plugins.load_classifier(write_plugin(tmp_path / "a", 1))
    with pytest.raises(ValueError, match=r"a/thresholds\.py and .*b/thresholds\.py"):
        plugins.load_classifier(write_plugin(tmp_path / "b", 2))


def test_a_sibling_shadows_no_library(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    kind = write_plugin(tmp_path, "__import__('colorsys').ONE_THIRD")
    (tmp_path / "colorsys.py").write_text("ONE_THIRD = 0")
    assert Plugins().load_classifier(kind).predict.__globals__["THRESHOLD"] == 1 / 3
