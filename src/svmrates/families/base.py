"""The interface of a family: a set of distributions, of which the hardest at each m is measured."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..distributions import DataSource, Embedding
from ..learners import Learner
from ..metrics import Metric
from ..svm.losses import LOSSES, Loss
from ..theory.distribution_class import DistributionClass
from ..theory.power_law import compute_slope
from .correction import LOG_OFFSET, WIDE_KERNEL, Correction
from .search import Member, Ranges, get_member_at

RISK_RELATIVE_ERROR = 0.005
"""The Monte Carlo error of one fit's risk, which bounds its coefficient of variation from below."""
PATCH_VARIANCE = 1.6
"""The measured squared coefficient of variation of a plateau's risk, over width^d."""
PILOT_RELATIVE_ERROR = 0.07
"""The target for the mean of a member's pilots. Members share noise, so they compare better."""
ADAPTIVE_PILOT_FACTOR = 2
"""Loosens that for an adaptive learner, whose fits are expensive and get no log correction."""


@dataclass(frozen=True)
class FitContext:
    """All that a family may know of a configuration at one m. The claim is not part of it."""

    m: int
    learner: Learner
    loss: Loss
    metric: Metric
    embedding: Embedding | None
    create_source: Callable[[str, dict[str, Any]], DataSource]
    """Returns the source of data for a kind and its parameters."""
    peers: tuple[Learner, ...] = ()
    """The experiment's other learners, which must meet the same class."""

    @property
    def is_separated(self) -> bool:
        """Whether the class keeps the two labels' regions apart, as the hinge loss needs."""
        return self.loss.needs_separation and all(peer.uses_loss for peer in self.peers)

    @property
    def is_optimisable(self) -> bool:
        """Whether the optimiser can model the fit, and a certificate can solve it again."""
        is_builtin_loss = any(self.loss is loss for loss in LOSSES.values())
        return bool(self.learner.equation) and is_builtin_loss and self.metric.depends_on_sign_only

    @property
    def needs_noise_everywhere(self) -> bool:
        """Whether this learner or a peer fits polynomials, which are unbounded on a pure class."""
        return any(learner.polynomial_parameters for learner in (self.learner, *self.peers))

    @property
    def needs_families(self) -> bool:
        """Whether this learner or a peer is a black box, whose bias only families can expose."""
        return not (self.is_optimisable and all(peer.equation for peer in self.peers))


@dataclass(frozen=True)
class Family:
    """A subclass gives ranges to search with `get_ranges`, or else lists its `members`."""

    d: int
    r: float
    q: float
    alpha: float | None = None
    """The geometric noise exponent, if the claim assumes that in place of smoothness."""
    stated_class: DistributionClass | None = None
    """The class with the study's constants."""
    label_std: float | None = None
    """The experiment's `label_noise`, if its labels are real."""

    name: ClassVar[str]
    """Its value in the column `ladder`."""
    kind: ClassVar[str]
    """The distribution of which its members are instances."""
    report_text: ClassVar[str] = ""
    """Markdown that follows its name in the report."""
    is_optimised: ClassVar[bool] = False
    """Whether the optimiser finds its member in the whole class."""
    known_lattice_level: ClassVar[int | None] = 0
    """A level that is known to be accurate for its default metric, or None to have pilots check."""
    range_end_remedy: ClassVar[str] = "use a larger m"
    """The advice if its hardest member lies at an end of the range."""
    is_unimodal: ClassVar[bool] = True
    is_worst_case: ClassVar[bool] = True
    """Whether its slope can show a claim to be sharp, as one fixed distribution's cannot."""

    @property
    def constraints(self) -> DistributionClass:
        return self.stated_class or DistributionClass(self.r, self.q)

    def is_applicable(self, context: FitContext) -> bool:
        """Return whether its members are informative and lie in the class that the loss assumes."""
        return True

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters that all its members share."""
        noise = {} if self.label_std is None else {"label_std": self.label_std}
        return {"d": self.d, "r": self.r, "q": self.q} | noise

    @property
    def members(self) -> tuple[Member, ...]:
        """The members to measure, if there is no search."""
        return ()

    def get_ranges(self, context: FitContext) -> Ranges:
        """Return the ranges in which to search for the hardest member."""
        return ()

    def list_examples(self, context: FitContext) -> tuple[Member, ...]:
        """Return the members that represent it in a plan: a typical one, then extreme ones."""
        if not (ranges := self.get_ranges(context)):
            return self.members
        typical = tuple(
            min(r.first_step + 2, (r.first_step + r.step_count) / 2) if self.is_unimodal else 1
            for r in ranges
        )
        ends = (0,) * len(ranges), tuple(r.step_count for r in ranges)
        return tuple(get_member_at(ranges, position) for position in (typical, *ends))

    def create_example_sources(self, context: FitContext) -> list[DataSource]:
        """Return the source of the first replicate of each example."""
        rng, examples = np.random.default_rng(0), self.list_examples(context)
        sources = (context.create_source(self.kind, self.parameters | e) for e in examples)
        return [source.variant(0, rng) for source in sources]

    def estimate_variation(self, context: FitContext) -> float:
        """Return the coefficient of variation of one fit's error on the hardest member.

        By default that error is a sum over the independent patches of the faint box.
        """
        variation = math.sqrt(PATCH_VARIANCE * min(context.learner.width, 0.5) ** self.d)
        # At the peak fewer patches are wrong as q grows, and those of the hinge fit are larger.
        curved, hinge = math.sqrt(min(1 + self.q, 3)), 2 * math.sqrt(1 + self.q / 3)
        factor = curved if context.loss.has_curvature else hinge
        return factor * math.hypot(variation, RISK_RELATIVE_ERROR)

    def get_precision_factor(self, context: FitContext) -> float:
        """Return a factor on the study's `precision`, above 1 if it is seldom the slowest."""
        return 1.0

    def get_signal_elasticity(self, context: FitContext) -> float:
        """Return -d log(risk) / d log(signal) on a hardest plateau, or 0 if that is unknown."""
        return 0.0

    def get_pilot_error(self, context: FitContext) -> float:
        """Return the target relative error of the mean of a member's pilots."""
        factor = ADAPTIVE_PILOT_FACTOR if context.learner.is_adaptive else 1
        return PILOT_RELATIVE_ERROR * factor * math.sqrt(self.get_precision_factor(context))

    def get_log_power(self, metric: Metric) -> float:
        """Return the power of the learner's logarithm in its error. By default, the variance's."""
        return metric.log_power(q=self.q, d=self.d)

    def compute_logarithms(self, contexts: Sequence[FitContext]) -> list[float]:
        """Return the learner's logarithm in each context, or 1 if it has none."""
        arguments = (context.learner.compute_log_argument(self.d) for context in contexts)
        return [math.log(math.e + (argument or 0)) for argument in arguments]

    def estimate_correction(
        self, contexts: Sequence[FitContext], winners: Sequence[Any]
    ) -> Correction:
        """Return the slope of its power of the logarithm, the first term of an expansion.

        `winners` has the optimiser's result, or None, for each of two or more `contexts`.
        """
        sizes, logarithms = [c.m for c in contexts], np.array(self.compute_logarithms(contexts))
        unit, metric = compute_slope(sizes, logarithms), contexts[0].metric
        error = abs(unit - compute_slope(sizes, logarithms + LOG_OFFSET))
        error += abs(unit) * min(contexts[-1].learner.width / WIDE_KERNEL, 1) ** 2
        # A family with no logarithm of its own is no nearer its limit than the plateau.
        power, plateau_power = self.get_log_power(metric), Family.get_log_power(self, metric)
        return Correction(*[power * unit] * 3).widen(max(abs(power), plateau_power) * error)

    def can_reach_unit_margin(self, context: FitContext) -> bool:
        """Return whether a fit with a curved loss may reach margin 1, but for an isolated class."""
        return False
