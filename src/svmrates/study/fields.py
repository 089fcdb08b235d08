"""The field types that the sections of a study file share: lists, ranges and sections."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    WrapValidator,
    model_validator,
)

from ..theory.formula import Formula
from .parsing import wrap_in_list

MAX_LIST_LENGTH = 1000
T = TypeVar("T")


def get_printed_form(value: Any) -> Any:
    """Return a key that is equal for two values that a reader of the report cannot tell apart."""
    if isinstance(value, dict):
        formulas = {"lambda": "1/m"} | value if "sigma" in value else value
        return ", ".join(f"{name} = {Formula(formulas[name]).latex}" for name in sorted(formulas))
    if isinstance(value, BaseModel):
        return str(value.model_dump(exclude_defaults=True) or "svm")
    if isinstance(value, str):
        visible = (c for c in value if unicodedata.category(c) not in ("Cc", "Cf"))
        return unicodedata.normalize("NFC", "".join(visible))
    return value


def validate_distinct(values: list[Any]) -> list[Any]:
    """Return `values`, or raise a ValueError for too few, too many, or two with one label."""
    if not 0 < len(values) <= MAX_LIST_LENGTH:
        raise ValueError(f"give from 1 to {MAX_LIST_LENGTH} values, not {len(values)}")
    for value, count in Counter(map(get_printed_form, values)).items():
        if count > 1:
            raise ValueError(f"{value} is listed twice")
    return values


def require_range(low: float, high: float, text: str, is_open: bool = False) -> AfterValidator:
    """Return a validator for the range from `low` to `high`, which excludes `low` if `is_open`."""

    def validate(value: float) -> float:
        if not low <= value <= high or (is_open and value == low):
            raise ValueError(f"must be {text}, not {value:g}")
        return value

    return AfterValidator(validate)


class _ScalarOrListSchema:
    """Tells the JSON Schema that one value may stand for a list."""

    @staticmethod
    def __get_pydantic_json_schema__(core: Any, handler: Any) -> dict[str, Any]:
        schema = handler(core)
        return {"anyOf": [schema["items"], schema]}


OneOrMany = Annotated[
    list[T], BeforeValidator(wrap_in_list), AfterValidator(validate_distinct), _ScalarOrListSchema
]


class Section(BaseModel):
    """An immutable mapping, whose error for an unknown key lists the valid ones."""

    model_config = ConfigDict(
        frozen=True, serialize_by_alias=True, extra="forbid", ser_json_inf_nan="constants"
    )

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError(f"expected keys and values, not {value!r}")
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = [key for key in value if key not in keys]
        if unknown and cls.model_config["extra"] == "forbid":
            raise ValueError(f"unknown key {unknown[0]!r}; the keys are {', '.join(keys)}")
        return value


def _validate_unless_empty(value: Any, validate: Callable[[Any], Any]) -> Any:
    return [] if value == [] else validate(value)


PossiblyEmpty = Annotated[T, WrapValidator(_validate_unless_empty)]
