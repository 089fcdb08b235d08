"""The manifest holds a study's facts as standard JSON, with a distinct label for each cell."""

import json
import math
from pathlib import Path

import pytest

from svmrates import StudyError
from svmrates.analysis.manifest import Manifest


def test_infinite_and_missing_values_survive_in_standard_json(pipeline):
    experiment = {"distribution": "bands", "r": "inf", "q": "inf", "schedule": "corollary3"}
    directory = pipeline(experiment).write_manifest().directory
    json.loads((directory / "manifest.json").read_text(), parse_constant=pytest.fail)
    (config,) = Manifest.read(directory).configurations
    assert config.r == config.labels["q"] == math.inf and config.evaluate(config.claim) == 1
    assert all(math.isnan(point.floor) for point in config.curves[0].points.values())


def test_a_plugin_gets_the_shortest_unique_label(pipeline):
    source = "from svmrates.svm.losses import Hinge, Quadratic as L\nclass M(L): pass"
    for path in (Path("one/x.py"), Path("two/x.py")):
        path.parent.mkdir()
        path.write_text(source)
    losses = ["one/x.py:L", "two/x.py:L", "one/x.py:M", "one/x.py:Hinge"]
    manifest = Manifest.read(pipeline({"loss": losses}).write_manifest().directory)
    assert [config.loss.label for config in manifest.configurations] == [
        *losses[:2],
        "M",
        "x.py:Hinge",
    ]


@pytest.mark.parametrize(
    "experiments",
    [
        [{"schedule": [{"sigma": "m^-0.2"}, {"sigma": "m^(-0.20)"}]}],
        [{"name": "\xe9"}, {"name": "e\u0301\u200b"}],
    ],
)
def test_cells_whose_labels_would_look_equal_are_rejected(pipeline, experiments):
    with pytest.raises(StudyError, match=r"schedule|name"):
        pipeline(*experiments)
