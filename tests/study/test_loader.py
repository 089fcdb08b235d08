"""The reading of a study file."""

import shutil
from pathlib import Path

import pytest

from svmrates import StudyError
from svmrates.execution.planner import Plan
from svmrates.study.loader import MAX_DEPTH, MAX_VALUE_COUNT, load_study, parse_study

STUDY = """\
name: mine
seed: 1
experiments:
  - name: sharp
    distribution: {kind: worst_case}
    r: 1
    q: 0
    d: 1
    loss: [quadratic, hinge]
    schedule: theorem1
    m: [256, 1024, 100000]
    replicates: 100
  - name: one-rung
    distribution: {kind: plateau, t: 0.125}
    r: 1
    q: 0
    d: 1
    loss: quadratic
    schedule: {sigma: "m**(-1/(2*r+d))", lambda: "1/m"}
    claim: "r/(2*r+d)"
    m: [256, 1024, 4096]
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("name: mine", "\ufeffname: mine"),
        ("100000", "1e5"),
        ("1024", "2**10"),
        ("1024", "2^10"),
        ("256, 1024", "1024, 256.0"),
        ("r: 1", "r: 1.0"),
        ("0.125", "125e-3"),
        ("0.125", "1/8"),
        ("hinge", "Hinge"),
        ("theorem1", "Theorem 1"),
        ("{kind: worst_case}", "worst-case"),
        ("m**(", "m ^ ("),
        ("replicates: 100", "replicates: 0100"),
        ("name: sharp", "name: no"),
    ],
)
def test_equivalent_spellings_give_the_same_shards(old, new, tmp_path, expected_shards):
    assert old in STUDY
    assert list_shards(tmp_path, STUDY.replace(old, new)) == expected_shards


@pytest.fixture(scope="module")
def expected_shards(tmp_path_factory):
    return list_shards(tmp_path_factory.mktemp("study"), STUDY)


def list_shards(directory, text):
    return [*Plan(load_text(directory, text)).shards]


def load_text(directory, text):
    (path := directory / "study.yaml").write_bytes(text.encode())
    return load_study(path)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (STUDY + "    r: 2\n", "study.yaml, line 22: r "),
        ("a: [1\nb: 2", "study.yaml, line 2"),
        ("", "study.yaml .*`svmrates init`"),
        ("a: " + "[" * 5000 + "]" * 5000, f"line 1: .* {MAX_DEPTH} "),
        ("a: &a [*a]", f"aliases.* {MAX_VALUE_COUNT} "),
        (
            "0: &0 [1]\n" + "".join(f"{k + 1}: &{k + 1} [{f'*{k},' * 9}]\n" for k in range(12)),
            f"aliases.* {MAX_VALUE_COUNT} ",
        ),
        (STUDY.replace("name: mine", ""), "^name: .*required"),
        (STUDY.replace("name: mine", "name: ../up"), "^name: '../up'"),
        (STUDY.replace("one-rung", "sharp"), "2 experiments .*'sharp'"),
        (STUDY.replace("experiments", "experiment"), "'experiment'.* experiments"),
    ],
    ids=lambda text: text[:20],
)
def test_an_invalid_file_is_rejected(text, pattern, tmp_path):
    with pytest.raises(StudyError, match=pattern):
        load_text(tmp_path, text)


def test_plugin_paths_are_relative_to_the_study_file(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "data" / "mine.py", tmp_path)
    study = load_text(tmp_path, STUDY.replace("{kind: worst_case}", "mine.py:Tilt"))
    assert Plan(study).configurations[0].labels["distribution"] == "Tilt"


def test_a_config_without_experiments_overrides_the_default_study():
    assert parse_study({"seed": "2"}) == parse_study({}).model_copy(update={"seed": 2})
