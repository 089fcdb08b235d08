"""Replaying the stored results of formats 1 and 2."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy

from svmrates.analysis.tables import ResultsError, read_table, write_table
from svmrates.execution.replay import replay_fit

FORMAT_1, FORMAT_2 = (Path(__file__).parents[1] / "data" / f"format{n}" / "stored" for n in (1, 2))
CHANGED_STREAM_LINES = [14, 130, 131, 132, 142]
"""Of format 2's risks.csv: the counts for which NumPy 2.4 and 2.5 draw different values."""
ALL_RISKS = ["excess_risk", "excess_phi_risk", "squared_l2"]


def test_each_curve_and_size_of_format_1_replays(monkeypatch, capsys):
    """These include two losses with one label, and an experiment that is now invalid."""
    monkeypatch.chdir(FORMAT_1.parent)
    risks = read_table(FORMAT_1 / "risks.csv")
    last_fits = risks.groupby(["cell", "ladder", "m"]).tail(1).index
    indices = last_fits.union(risks.query("experiment == 'pooled'").index)
    for index in indices:
        replay_fit(FORMAT_1 / "risks.csv", index + 2)
    assert capsys.readouterr().out.count("replayed") == len(indices) > 50


def test_format_2_replays_to_every_stored_digit(monkeypatch, capsys):
    monkeypatch.chdir(FORMAT_2.parent)
    risks = read_table(FORMAT_2 / "risks.csv").drop([line - 2 for line in CHANGED_STREAM_LINES])
    last_fits = risks.groupby(["cell", "ladder", "m"]).tail(1)
    assert len(last_fits) == 36
    for index, expected in last_fits["excess_risk"].items():
        replay_fit(FORMAT_2 / "risks.csv", index + 2)
        replayed = re.search(r"^excess_risk .* (\S+)$", capsys.readouterr().out, re.MULTILINE)[1]
        assert float(replayed) == pytest.approx(expected, rel=1e-5, abs=0), index + 2


def test_the_stored_values_are_printed_as_the_file_has_them(monkeypatch, capsys):
    monkeypatch.chdir(FORMAT_1.parent)
    index = read_table(FORMAT_1 / "risks.csv").query("0 < excess_risk < 1e-4").index[0]
    replay_fit(FORMAT_1 / "risks.csv", index + 2)
    printed = dict(re.findall(r"^(\w+) +(\S+)", capsys.readouterr().out, re.MULTILINE))
    fields = (FORMAT_1 / "risks.csv").read_text().splitlines()[index + 1].split(",")
    assert printed["excess_risk"] in fields and printed["duality_gap"] in fields


def test_an_error_names_the_invalid_input(tmp_path, monkeypatch):
    with pytest.raises(ResultsError, match=r"slopes\.csv.*'m'"):
        replay_fit(FORMAT_1 / "slopes.csv", 2)
    with pytest.raises(ResultsError, match="9999"):
        replay_fit(FORMAT_1 / "risks.csv", 9999)
    monkeypatch.chdir(tmp_path)
    path = shutil.copytree(FORMAT_1, Path("stored")) / "risks.csv"
    with pytest.raises(ResultsError, match=r"mine\.py"):
        replay_fit(path, read_table(path).query("experiment == 'own'").index[0] + 2)
    Path("stored/provenance.json").write_text("[]")
    with pytest.raises(ResultsError, match=r"provenance\.json"):
        replay_fit(path, 2)


@pytest.mark.parametrize("line", CHANGED_STREAM_LINES)
def test_a_changed_binomial_stream_is_named_with_both_versions(line, monkeypatch):
    monkeypatch.chdir(FORMAT_2.parent)
    with pytest.raises(ResultsError, match="binomial") as raised:
        replay_fit(FORMAT_2 / "risks.csv", line)
    for version in ("NumPy 2.4.6", f"NumPy {np.__version__}", "1.17.1", scipy.__version__):
        assert version in str(raised.value)


@pytest.mark.parametrize(
    ("sampling", "edited_columns", "numpy_version"),
    [
        ("counts", ["excess_risk"], "2.4.6"),
        ("counts", ALL_RISKS, np.__version__),
        ("points", ALL_RISKS, "2.4.6"),
        ("expected", ALL_RISKS, "2.4.6"),
    ],
)
def test_an_edited_row_is_not_attributed_to_numpy(
    sampling, edited_columns, numpy_version, tmp_path, monkeypatch
):
    monkeypatch.chdir(FORMAT_2.parent)
    risks = read_table(FORMAT_2 / "risks.csv")
    index = risks.index[risks["sampling"] == sampling][0]
    risks.loc[index, edited_columns] *= 1.01
    write_table(risks, tmp_path / "risks.csv")
    provenance = json.loads((FORMAT_2 / "provenance.json").read_text())
    provenance["packages"]["numpy"] = numpy_version
    (tmp_path / "provenance.json").write_text(json.dumps(provenance))
    with pytest.raises(ResultsError, match=f"{risks.loc[index, 'excess_risk']:g}") as raised:
        replay_fit(tmp_path / "risks.csv", index + 2)
    assert "binomial" not in str(raised.value)
