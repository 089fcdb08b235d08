"""The generated reference is current, and the shipped studies follow it."""

import json

import jsonschema
import pytest
import yaml

from svmrates.execution.planner import Plan
from svmrates.files import RESOURCE_DIRECTORY
from svmrates.study.loader import load_study
from svmrates.study.reference import generate_reference_files

CONFIG_DIRECTORY = RESOURCE_DIRECTORY / "config"
SCHEMA = json.loads((CONFIG_DIRECTORY / "schema.json").read_bytes())


def test_the_generated_files_are_current():
    for name, text in generate_reference_files().items():
        assert (CONFIG_DIRECTORY / name).read_text(encoding="utf-8") == text


@pytest.mark.parametrize(
    "path", sorted(CONFIG_DIRECTORY.glob("*.yaml")), ids=lambda path: path.name
)
def test_a_shipped_study_follows_the_schema_and_can_be_planned(path):
    config = yaml.safe_load(path.read_bytes())
    jsonschema.validate(config, SCHEMA)
    plan = Plan(load_study(path))
    assert 0 < len(plan.shards) < 2000
    assert len({curve.config.experiment.name for curve in plan.curves}) == len(
        config["experiments"]
    )


def test_the_schema_rejects_an_unknown_key():
    config = yaml.safe_load((CONFIG_DIRECTORY / "example.yaml").read_bytes())
    config["experiments"][0]["los"] = 1
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, SCHEMA)
