"""The configurations that belong to each row of Tables 2 and 3."""

from ..analysis.manifest import Configuration
from ..theory.rates import TABLE_LOSSES

THEOREMS = ("theorem1", "theorem2", "theorem3")
SOURCE_ROWS = {
    **dict.fromkeys(THEOREMS, ("LZC2017", "LZC2017")),
    **dict.fromkeys(["es2013", "training_validation"], ("ES2011", "ES2013")),
    "xz2009": ("XZ2009", "XZ2009"),
    "t2008": ("T2008", "T2008"),
}
"""Each source's row in Table 2, and in Table 3."""


def is_table_candidate(config: Configuration) -> bool:
    """Return whether `config` measures an entry of Table 2 or 3, for some value of any sweep."""
    experiment, swept = config.experiment, {*config.swept}
    is_printed = config.source in SOURCE_ROWS and config.loss.kind in TABLE_LOSSES
    if not (is_printed and experiment.uses_builtin_families and experiment.learner_count == 1):
        return False
    return swept <= {*config.schedule.defaults} if swept else not experiment.section


def select_featured(configs: list[Configuration]) -> list[Configuration]:
    """Return the `configs` to illustrate: those of the theorems' row, or else all."""
    return [c for c in configs if c.source in THEOREMS and is_table_candidate(c)] or configs


def get_row_label(config: Configuration, has_noise: bool) -> str:
    """Return the label of `config` in Table 3 if `has_noise`, or else in Table 2."""
    if config.q and config.source == "theorem1":
        return "Theorem 1"
    return SOURCE_ROWS[str(config.source)][has_noise] + ", validated" * config.learner.is_adaptive
