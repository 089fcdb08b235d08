"""The choice of points or counts for a family at one m. No timing enters it.

A lattice is checked for the configuration's own metric, so a row's other errors may depend on it.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ..distributions import Distribution
from ..distributions.base import Array
from ..distributions.discrete import AtomicDistribution
from ..families import Family
from ..metrics import DEFAULT_METRICS
from ..samples import AtomSample, CountSample
from ..study.configuration import Configuration
from ..svm.bases.atoms import estimate_rank
from ..svm.cost_model import Cost, LatticeSummary
from .lattice_choice import LatticeChooser, UnsupportedCountsError
from .task import ATOMS_PER_WIDTH, SamplingMethod, compute_lattice_width

MAX_POINTS = 10**10
"""Drawing one larger sample point by point would take many minutes."""
MAX_FEATURE_ENTRIES, ATOM_COST_RANK = 10**8, 4
"""The largest feature matrix on atoms, and the divisor in its cost: a dense fit of rank n takes as
long as a fit to n^2 / 4 atoms."""
MAX_FALLBACK_BYTES = 2e9
"""What a job may reserve for points, in case that every lattice fails its check."""


class SamplingPlan(NamedTuple):
    """The sampling methods of a task in order of preference, and the cost of the likely one."""

    methods: tuple[SamplingMethod, ...]
    needs_lattice_check: bool
    size: int
    """The number of points or atoms that a fit processes."""
    sample_bytes: float
    cost: Cost
    stratum_lengths: tuple[float, ...] = (1, 1)


class SamplingChooser:
    """Chooses how to sample `family`, one of those of `config`, at `m`."""

    def __init__(self, config: Configuration, family: Family, m: int) -> None:
        self.config, self.family, self.context = config, family, config.get_context(m)
        self.sources = family.create_example_sources(self.context)
        self.width = compute_lattice_width(self.context, config.d, type(self.sources[0]))
        self.allows_points = config.sampling != "counts" and m <= MAX_POINTS

    @cached_property
    def _reaches_nonsmooth_point(self) -> bool:
        loss = self.context.loss
        return loss.is_nonsmooth and (
            not loss.has_curvature or self.family.can_reach_unit_margin(self.context)
        )

    def _validate_learners(self) -> None:
        """All learners get the same sample, unless counts are the only choice."""
        context = self.context
        for learner in (context.learner, *(context.peers if self.allows_points else ())):
            if reason := learner.explain_unsupported_counts(self.family.d, context.embedding):
                raise UnsupportedCountsError(reason)

    def _plan_atoms(self, atoms: Array) -> SamplingPlan:
        """Return the plan for counts on `atoms`, which need no lattice."""
        self._validate_learners()
        embedding, count = self.context.embedding, len(atoms)
        x = embedding.embed(atoms) if embedding else atoms
        rank, column_count = estimate_rank(x, self.width)
        if x.shape[1] > 1 and count * column_count > MAX_FEATURE_ENTRIES:
            raise UnsupportedCountsError(
                f"{count} atoms are too many at a width of {self.width:.3g}"
            )
        lattice = LatticeSummary(
            count + rank**2 // ATOM_COST_RANK, 1, self._reaches_nonsmooth_point, is_discrete=True
        )
        cost = self.context.learner.estimate_counts_cost(lattice, self.context.loss)
        memory = cost.memory + 32 * min(count * column_count, MAX_FEATURE_ENTRIES)
        cost = replace(cost, memory=memory, model_bytes=16.0 * rank * min(column_count, 4 * count))
        return SamplingPlan((SamplingMethod(AtomSample.name),), False, count, 24 * count, cost)

    def _create_lattice_chooser(self) -> LatticeChooser:
        if (d := self.family.d) not in ATOMS_PER_WIDTH:
            raise UnsupportedCountsError(f"counts support d up to {max(ATOMS_PER_WIDTH)}, not {d}")
        self._validate_learners()
        if type(self.sources[0]).sample is not Distribution.sample:
            raise UnsupportedCountsError("the distribution draws its own samples")
        if any(source.bounding_box is None for source in self.sources):
            raise UnsupportedCountsError("the distribution's points leave the unit cube")
        distributions = [source for source in self.sources if isinstance(source, Distribution)]
        flags = self._reaches_nonsmooth_point, self.allows_points
        return LatticeChooser(distributions, self.context, self.width, *flags)

    def _plan_counts(self, fallback: SamplingPlan | None) -> SamplingPlan:
        """Return the plan for counts, with the points of `fallback` for a failed lattice check."""
        if isinstance(source := self.sources[0], AtomicDistribution):
            return self._plan_atoms(source.table[0])
        lattices, level = self._create_lattice_chooser(), self.family.known_lattice_level
        if level is not None and self.context.metric in DEFAULT_METRICS:
            lattices.validate(level)
            levels, lengths, needs_check = [level], lattices.distributions[0].stratum_lengths, False
        else:
            lattices.validate(1)
            levels, lengths, needs_check = lattices.list_checked_levels(), (1.0, 1.0), True
            level = lattices.predict_level(levels)
        methods = tuple(SamplingMethod(CountSample.name, n) for n in levels)
        atom_count, memory = lattices.count_atoms(level), lattices.estimate_memory(levels[-1])
        if needs_check and fallback and fallback.cost.memory <= MAX_FALLBACK_BYTES:
            methods, memory = methods + fallback.methods, max(memory, fallback.cost.memory)
        cost = replace(lattices.estimate_cost(atom_count), memory=memory)
        size = lattices.count_atoms(levels[0])
        return SamplingPlan(methods, needs_check, size, 16 * atom_count, cost, lengths)

    def choose(self) -> SamplingPlan:
        """Return the plan, or raise a ValueError if neither points nor counts can be used."""
        m, reason, points = self.context.m, "`sampling` is points", None
        if self.allows_points:
            points = SamplingPlan((SamplingMethod(),), False, *self.config.estimate_points_cost(m))
        if self.config.sampling != "points":
            try:
                return self._plan_counts(points)
            except UnsupportedCountsError as error:
                reason = str(error)
        if points:
            return points
        if self.config.sampling == "counts":
            raise ValueError(f"sampling: counts cannot be used at m = {m}: {reason}")
        raise ValueError(f"m: {m} exceeds the limit of {MAX_POINTS:.0e} points, and {reason}")
