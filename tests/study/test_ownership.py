"""A results directory belongs to one study file."""

import shutil
from pathlib import Path

import pytest

from svmrates import StudyError
from svmrates.ownership import ResultsDirectory
from svmrates.study.loader import DEFAULT_STUDY_PATH, find_study_file
from svmrates.study.ownership import check_study_file, record_study_file


def test_a_study_file_may_be_edited_or_renamed_but_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second, results = Path("first.yaml"), Path("second.yaml"), ResultsDirectory(Path("out"))
    first.write_text("version 1")
    record_study_file(results, first)
    shutil.copy(first, second)
    first.write_text("version 2")
    check_study_file(results, first.resolve())
    for other in (second, DEFAULT_STUDY_PATH):
        with pytest.raises(StudyError, match=r"name: .*first\.yaml"):
            check_study_file(results, other)
    first.unlink()
    check_study_file(results, second)
    second.write_text("another study")
    with pytest.raises(StudyError, match=r"first\.yaml.*second\.yaml.*out/\.svmrates/study\.json"):
        check_study_file(results, second)
    results.study_record.unlink()
    check_study_file(results, second)


def test_overlays_are_not_the_study_file(tmp_path):
    texts = {"study": "experiments: [1]", "seed": "seed: 2", "name": "name: n"}
    texts["importer"] = "rates: {experiments: [2]}"
    study, seed, name, importer = files = [tmp_path / stem for stem in texts]
    for file in files:
        file.write_text(texts[file.name])
    snakefile = Path("Snakefile")
    assert find_study_file({"experiments": [1], "name": "n"}, files, snakefile) == study
    assert find_study_file({"experiments": [2]}, files, snakefile) == importer
    assert find_study_file({"experiments": [3]}, files, snakefile) == snakefile
    assert find_study_file({"name": "n", "seed": 2}, [name, seed], snakefile) == name
    assert find_study_file({"seed": 2}, [seed], snakefile) == DEFAULT_STUDY_PATH
