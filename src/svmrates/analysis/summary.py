"""The verdicts as plain text, for a terminal."""

import math
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path

import pandas as pd

from .labels import FITTED_LOG_POWER, TEXT_NAME_PARTS, get_name_parts
from .manifest import Configuration, Manifest
from .tables import read_table

MAX_LINE_LENGTH = 160
"""The width of the summary in characters. A terminal would wrap a wider table."""
MAX_ROW_COUNT = 30
"""A terminal shows a row for each of this many configurations, or else for this many sections."""

type NamesByCell = dict[str, dict[str, str]]


def _format_name(name_parts: dict[str, str], omitted: Container[str] = ()) -> str:
    shown = {key: text for key, text in name_parts.items() if text and key not in omitted}
    return ", ".join(v if k in TEXT_NAME_PARTS else f"{k} = {v}" for k, v in shown.items())


def _format_table(names: pd.DataFrame, numbers: pd.DataFrame) -> str:
    table = pd.concat([names.loc[:, (names != "").any()], numbers], axis=1)
    return table.to_string(index=False, na_rep="", float_format=lambda value: f"{value:.3g}")


def format_named_table(name_parts: list[dict[str, str]], numbers: pd.DataFrame) -> str:
    """Return each row of `numbers` after its `name_parts`, split by experiment if too wide."""
    names = pd.DataFrame(name_parts).fillna("")
    if (table := _format_table(names, numbers)).index("\n") <= MAX_LINE_LENGTH:
        return table
    blocks = []
    for _, group in names.groupby("experiment", sort=False):
        varying = group.columns[group.nunique() > 1]
        blocks.append(_format_name(name_parts[group.index[0]], varying))
        blocks.append(_format_table(group[varying], numbers.loc[group.index]) + "\n")
    return "\n".join(blocks)


def _format_estimates(columns: pd.DataFrame, digits: int) -> list[str]:
    """Return each row of `columns`, which are an estimate and its bounds, as text without NaN."""
    rows = (
        [f"{x:.{digits}f}" for x in row if not math.isnan(x)] for row in columns.to_numpy(float)
    )
    return [f"{r[0]} ({r[1]} to {r[2]})" if len(r) == 3 else "".join(r[:1]) for r in rows]


def _tabulate_slopes(slopes: pd.DataFrame, has_log_power: bool) -> pd.DataFrame:
    """Return the summary's columns for `slopes`, without those that are empty."""
    estimates = zip(slopes["exponent"], (slopes["ci_high"] - slopes["ci_low"]) / 2, strict=True)
    corrected = slopes[["corrected_exponent", "corrected_low", "corrected_high"]]
    columns = {
        "claim": slopes["theory"],
        "corrected": _format_estimates(corrected, 3),
        "exponent": ["" if math.isnan(x) else f"{x:.3f} +- {error:.3f}" for x, error in estimates],
        "slowest": slopes["ladder"],
        "verdict": slopes["verdict"] + slopes["borderline"].map({True: " (borderline)", False: ""}),
    }
    if has_log_power:
        powers = slopes[["log_power", "log_power_low", "log_power_high"]]
        columns["log power"] = _format_estimates(powers, 2)
    table = pd.DataFrame(columns)
    return table.loc[:, (table.notna() & table.ne("")).any()]


def _format_notes(slopes: pd.DataFrame, names: NamesByCell) -> Iterator[str]:
    for row in slopes.query("note != '' and verdict != 'vanishes'").itertuples():
        yield f"{_format_name(names[row.cell])}: {row.note}"


def _format_differences(differences: pd.DataFrame, names: NamesByCell) -> Iterator[str]:
    for row in differences.itertuples():
        first, second = names[row.cell], names[row.other_cell]
        other = _format_name(second, [key for key in first if first[key] == second[key]])
        difference = f"{row.difference:+.3f} +- {row.ci_high - row.difference:.3f}"
        yield f"{_format_name(first)}: its exponent less that of {other} is {difference}"


def _format_sweeps(
    sweeps: pd.DataFrame, names: NamesByCell, configs: list[Configuration]
) -> Iterator[str]:
    swept_columns = {config.id: config.swept_columns for config in configs}
    for row in sweeps.itertuples():
        name = _format_name(names[row.cell], swept_columns[row.cell])
        line = f"{name}: the best {row.parameter} is {row.best:g}"
        if row.best_low < row.best_high:
            line += f"; {row.best_low:g} to {row.best_high:g} cannot be told from it"
        yield line


def _get_config_name_parts(config: Configuration) -> dict[str, str]:
    metric = "" if config.experiment.metric.is_default else config.experiment.metric.kind
    return get_name_parts(config.labels | config.extra_labels, metric)


def format_summary(configs: list[Configuration], tables: dict[str, pd.DataFrame]) -> str:
    """Return the text of summary.txt, from the `tables` slopes, differences and sweeps."""
    names = {config.id: _get_config_name_parts(config) for config in configs}
    has_log_power = any(config.experiment.log_power == FITTED_LOG_POWER for config in configs)
    lines = [
        format_named_table([*names.values()], _tabulate_slopes(tables["slopes"], has_log_power)),
        *_format_notes(tables["slopes"], names),
        *_format_differences(tables["differences"], names),
        *_format_sweeps(tables["sweeps"], names, configs),
    ]
    return "\n".join([*lines, ""])


def format_verdict_counts(results_directory: Path) -> str:
    """Return a large study's verdicts counted by section, or an empty string for a small study.

    A configuration outside any section counts under the result that it tests, or its experiment.
    """
    if len(configs := Manifest.read(results_directory).configurations) <= MAX_ROW_COUNT:
        return ""
    verdicts = read_table(results_directory / "slopes.csv").set_index("cell")["verdict"]
    counts: dict[str, Counter[str]] = {}
    for config in configs:
        section = config.experiment.section or config.source or config.experiment.label
        counts.setdefault(section, Counter())[verdicts[config.id] or "no claim"] += 1
    rows = [*counts.items()]
    if len(rows) > MAX_ROW_COUNT:
        others = [counter for _, counter in rows[MAX_ROW_COUNT - 1 :]]
        rows[MAX_ROW_COUNT - 1 :] = [(f"{len(others)} more", sum(others, Counter()))]
    total = sum(counts.values(), Counter())
    names, counters = zip(*rows, (f"All {len(configs)} cells", total), strict=True)
    columns = {key: [counter[key] or "" for counter in counters] for key, _ in total.most_common()}
    table = pd.DataFrame(columns, names).to_string()
    return f"{table}\n\nCells:  {results_directory / 'summary.txt'}"
