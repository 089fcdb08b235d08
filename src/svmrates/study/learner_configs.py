"""The assignment of an experiment's schedules and losses to its learners."""

from dataclasses import dataclass

from ..learners import LEARNERS, Learner, LearnerOptions, select_learner
from ..theory.formula import Formula
from ..theory.schedules import PUBLISHED_RESULTS, PublishedResult, Schedule
from .plugins import Plugins, get_class_name
from .schema import Experiment
from .specs import LearnerSpec

SCORING_LOSS = "quadratic"
"""Scores a learner that takes no loss: its 2 P(y = 1) - 1 estimates this loss's minimiser."""

ScheduleSpec = str | dict[str, str]
"""The name of a published result, or the text of a formula for each setting."""


@dataclass(frozen=True)
class LearnerConfig:
    """One learner of an experiment, with one schedule."""

    spec: LearnerSpec
    options: LearnerOptions
    schedule_spec: ScheduleSpec = ""
    loss_names: tuple[str, ...] = ()

    @property
    def learner_class(self) -> type[Learner]:
        return select_learner(self.options)

    @property
    def keys(self) -> list[str]:
        """The settings that the learner declares."""
        try:
            return self.learner_class.list_keys(self.options)
        except ValueError as error:
            raise ValueError(f"learner: {error}") from None

    @property
    def accepts_any_key(self) -> bool:
        return self.learner_class.accepts_any_key(self.options)

    @property
    def published_result(self) -> PublishedResult | None:
        return (
            PUBLISHED_RESULTS[self.schedule_spec] if isinstance(self.schedule_spec, str) else None
        )

    @property
    def schedule_label(self) -> str:
        if isinstance(self.schedule_spec, str):
            return self.schedule_spec
        return "; ".join(f"{name}={formula}" for name, formula in self.schedule_spec.items())

    def resolve_schedule(self, loss: str, r: float, q: float) -> Schedule:
        """Return its formulas, or raise a ValueError if a published result does not cover them."""
        if not isinstance(name := self.schedule_spec, str):
            return Schedule({key: Formula(text) for key, text in name.items()})
        if loss not in (schedules := PUBLISHED_RESULTS[name].get_schedules(q)):
            others = [key for key, r in PUBLISHED_RESULTS.items() if loss in r.get_schedules(q)]
            others.append("your own sigma and lambda")
            raise ValueError(
                f"schedule: {name} covers {', '.join(schedules)} at q = {q:g}, not "
                f"{get_class_name(loss)}; choose {', '.join(others)}"
            )
        for key, assumed in PUBLISHED_RESULTS[name].assumed_exponents.items():
            if (value := {"r": r, "q": q}[key]) != assumed:
                raise ValueError(f"{key}: {name} assumes {key} = {assumed:g}, not {value:g}")
        if schedules[loss].learner and not self.spec.is_default:
            raise ValueError(f"schedule: {name} defines its own kernel; give sigma and lambda")
        return schedules[loss]

    def get_learner_class(self, schedule: Schedule) -> type[Learner]:
        """Return the learner that `schedule` requires, or else the one that the study selects."""
        return LEARNERS[schedule.learner] if schedule.learner else self.learner_class


def _list_learners(experiment: Experiment, plugins: Plugins) -> list[LearnerConfig]:
    """Return the experiment's learners, with no schedule yet."""
    return [
        LearnerConfig(spec, LearnerOptions(spec.kind, spec.parameters, plugins.load_classifier))
        for spec in experiment.learner
    ]


def _describe_keys(learners: list[LearnerConfig]) -> str:
    names = " and ".join(dict.fromkeys(get_class_name(learner.spec.kind) for learner in learners))
    keys = dict.fromkeys(key for learner in learners for key in learner.keys)
    return f"the keys of {names} are {', '.join(keys) or 'none'}"


def _receives_all_keys(learners: list[LearnerConfig]) -> bool:
    """Return whether a schedule for `learners` is meant for one class that takes **kwargs."""
    return len({learner.spec.kind for learner in learners}) == 1 and learners[0].accepts_any_key


def _validate_schedules(schedules: list[ScheduleSpec], learners: list[LearnerConfig]) -> None:
    """Raise a ValueError for a key of `schedules` that none of `learners` takes."""
    keys = {key for learner in learners for key in learner.keys}
    for schedule in schedules:
        if isinstance(schedule, str):
            if not any(learner.spec.is_svm for learner in learners):
                raise ValueError(f"schedule: {schedule} is for the SVM; {_describe_keys(learners)}")
        elif not _receives_all_keys(learners) and (
            unknown := [k for k in schedule if k not in keys]
        ):
            message = f"schedule: unknown key {unknown[0]!r}; {_describe_keys(learners)}"
            if any(learner.accepts_any_key for learner in learners):
                message += "; a key for **kwargs goes in that learner's own `schedule`"
            raise ValueError(message)


def validate_learner_keys(experiment: Experiment, plugins: Plugins) -> None:
    """Raise a ValueError for a schedule, a setting or a loss that no learner takes."""
    learners = _list_learners(experiment, plugins)
    if sharing := [learner for learner in learners if not learner.spec.schedule]:
        _validate_schedules(experiment.schedule, sharing)
    elif experiment.schedule:
        raise ValueError("schedule: every learner has its own, so none uses this one; remove it")
    if experiment.loss and not any(learner.learner_class.uses_loss for learner in learners):
        raise ValueError(
            f"loss: no learner takes {experiment.loss[0]}; a classifier's own goes under `learner`"
        )
    for learner in learners:
        _validate_schedules(learner.spec.schedule, [learner])
        if scheduled := learner.spec.parameters.keys() & learner.learner_class.schedule_keys:
            raise ValueError(f"learner: {min(scheduled)} is a formula; move it to `schedule`")
        unknown = [key for key in learner.spec.parameters if key not in learner.keys]
        if unknown and not (learner.spec.is_svm or learner.accepts_any_key):
            raise ValueError(f"learner: unknown key {unknown[0]!r}; {_describe_keys([learner])}")


def _select_formulas(
    schedule: ScheduleSpec, learner: LearnerConfig, sharing: list[LearnerConfig]
) -> ScheduleSpec:
    """Return the part of `schedule` for `learner`, one of those `sharing` it. It may be empty."""
    if isinstance(schedule, str):
        return schedule if learner.spec.is_svm else {}
    keys = schedule if _receives_all_keys(sharing) else learner.keys
    formulas = {key: text for key, text in schedule.items() if key in keys}
    if repeated := [key for key in formulas if key in learner.spec.parameters]:
        raise ValueError(f"schedule: {repeated[0]} is set under `learner` too; give it once")
    declared = {}
    for key, default in learner.learner_class.schedule_keys.items() if formulas else ():
        if not (text := formulas.get(key, default and default.text)):
            raise ValueError(f"schedule: {key}: this key is required")
        declared[key] = text
    return declared | formulas


def list_learner_configs(experiment: Experiment, plugins: Plugins) -> list[LearnerConfig]:
    """Return each learner with each of its own schedules, or its part of the experiment's."""
    learners, configs = _list_learners(experiment, plugins), []
    sharing = [learner for learner in learners if not learner.spec.schedule]
    for learner in learners:
        spec, learner_class, schedules = learner.spec, learner.learner_class, []
        for schedule in spec.schedule or experiment.schedule:
            formulas = _select_formulas(schedule, learner, [learner] if spec.schedule else sharing)
            if formulas and formulas not in schedules:
                schedules.append(formulas)
        if learner_class.uses_loss and not experiment.loss:
            raise ValueError("loss: this key is required")
        if learner_class.schedule_keys and not schedules:
            raise ValueError("schedule: this key is required")
        losses = tuple(experiment.loss) if learner_class.uses_loss else (SCORING_LOSS,)
        configs += [LearnerConfig(spec, learner.options, s, losses) for s in schedules or [{}]]
    return configs
