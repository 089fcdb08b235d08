"""A job stores no result if one of its dependencies has changed since the run was planned."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from svmrates import StudyError
from svmrates.execution import fingerprint
from svmrates.execution.snapshot import DependencyChangedError

PLUGIN_SOURCE = """\
from pathlib import Path
import numpy as np
from svmrates.distributions.fixed import Wave

class Mine(Wave):
    def f_rho(self, x):
        height, spike = np.loadtxt(Path(__file__).with_name("numbers.txt"))
        return height * super().f_rho(x) + spike * (abs(x[:, 0] - 0.5) < 1e-9)
"""
PLUGIN_EXPERIMENT = {"distribution": "mine.py:Mine"}


@pytest.fixture
def plugin_run(pipeline):
    Path("mine.py").write_text(PLUGIN_SOURCE)
    Path("numbers.txt").write_text("0.5 0")
    return pipeline(PLUGIN_EXPERIMENT)


def test_an_edit_to_a_plugins_data_file_renames_the_shards(pipeline, plugin_run):
    """The edit changes none of the probed outputs."""
    assert pipeline(PLUGIN_EXPERIMENT).plan.shards.keys() == plugin_run.plan.shards.keys()
    Path("numbers.txt").write_text("0.5 0.1")
    assert pipeline(PLUGIN_EXPERIMENT).plan.shards.keys().isdisjoint(plugin_run.plan.shards)


def test_a_change_to_a_plugins_base_class_renames_the_shards(pipeline, plugin_run, monkeypatch):
    monkeypatch.setattr("svmrates.distributions.fixed.Wave.f_rho", lambda self, x: x[:, 0])
    with pytest.raises(DependencyChangedError, match=r"mine\.py:Mine"):
        plugin_run.simulate()
    assert pipeline(PLUGIN_EXPERIMENT).plan.shards.keys().isdisjoint(plugin_run.plan.shards)


def test_a_job_stores_nothing_if_a_file_changed_before_or_while_it_ran(plugin_run):
    (record,) = plugin_run.snapshot.shards.values()
    with (
        pytest.raises(DependencyChangedError, match=r"numbers\.txt"),
        plugin_run.snapshot.verify_fingerprint(record),
    ):
        os.utime("numbers.txt", (0, 0))
    Path("numbers.txt").write_text("0.6 0")
    with pytest.raises(DependencyChangedError, match=r"numbers\.txt"):
        plugin_run.simulate()
    assert not [file for file in plugin_run.directory.rglob("*") if file.is_file()]


def test_the_error_names_the_changed_source_file(pipeline, monkeypatch):
    run, hash_file = pipeline({}), fingerprint.hash_file
    monkeypatch.setattr(
        fingerprint, "hash_file", lambda f: hash_file(f) * (f.name != "smooth_risk.py")
    )
    with pytest.raises(DependencyChangedError, match=r"metrics/smooth_risk\.py"):
        run.simulate()


def test_an_upgrade_renames_the_shards_and_the_provenance_has_the_versions_used(
    pipeline, monkeypatch
):
    old_run = pipeline({}).simulate()
    monkeypatch.setattr(fingerprint, "get_version", lambda library: "99")
    assert pipeline({}).plan.shards.keys().isdisjoint(old_run.plan.shards)
    with pytest.raises(DependencyChangedError, match="numpy"):
        old_run.analyse()
    monkeypatch.setattr("sys.prefix", "a conda environment")
    provenance = json.loads((old_run.analyse().directory / "provenance.json").read_text())
    assert provenance["packages"]["numpy"] == provenance["made_by"][0]["numpy"] == np.__version__


def test_a_plugin_with_an_unseeded_generator_is_refused(pipeline):
    Path("mine.py").write_text(
        PLUGIN_SOURCE.replace("np.loadtxt(", "np.random.default_rng().random(2) #")
    )
    with pytest.raises(StudyError, match=r"mine\.py:Mine.*rng"):
        pipeline(PLUGIN_EXPERIMENT)


def test_planning_preserves_the_global_random_state(pipeline, plugin_run):
    np.random.seed(5)
    pipeline(PLUGIN_EXPERIMENT)
    assert np.random.random() == np.random.RandomState(5).random()
