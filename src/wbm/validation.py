"""Checking values against their annotations, with errors that name the key."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from wbm.errors import InputError

Share = Annotated[float, Field(ge=0, le=1)]

ANY_CLASS = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


def validated(annotation: Any, value: Any, key: str) -> Any:
    """The value as the annotated type.

    >>> validated(Share, 1.5, "noise.fraction")
    Traceback (most recent call last):
    wbm.errors.InputError: noise.fraction=1.5: input should be less than or equal to 1
    """
    try:
        return TypeAdapter(annotation, config=ANY_CLASS).validate_python(value)
    except ValidationError as error:
        raise InputError(describe(error, key)) from None


def describe(error: ValidationError, *parent: str) -> str:
    problem = error.errors()[0]
    key = ".".join(map(str, [*parent, *problem["loc"]]))
    reason = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{key}={problem['input']}: {reason[0].lower()}{reason[1:]}"


@dataclass(frozen=True)
class Validated:
    """A dataclass whose fields are checked. Errors call a field ``section.field``."""

    section: ClassVar[str]

    def __post_init__(self) -> None:
        annotations = get_type_hints(type(self), include_extras=True)
        for name in (field.name for field in fields(self) if field.init):
            value = validated(annotations[name], getattr(self, name), f"{self.section}.{name}")
            object.__setattr__(self, name, value)
