"""Parameters that are made from the library's declarations of its settings."""

from __future__ import annotations

import json
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from . import _convert, _native, _qiskit

T = TypeVar("T", bound=type)

_PARSERS: dict[str, Callable[[str], Any]] = {
    "flag": lambda text: text == "true",
    "whole": int,
    "number": float,
    "text": str,
}


@dataclass(frozen=True)
class Declaration:
    """One setting. `models` are those that have it."""

    keyword: str
    section: str
    help: str
    form: str
    choices: list[str]
    default: str | None
    otherwise: str | None
    models: list[str]

    def parse(self, text: str | None) -> Any:
        return None if text is None else _PARSERS[self.form](text)

    def describe(self) -> str:
        choices = f" ({', '.join(self.choices)})" if self.choices else ""
        otherwise = f" If None: {self.otherwise}." if self.otherwise else ""
        return f"    {self.keyword} : {self.help}{choices}.{otherwise}\n"


DECLARATIONS = {each["keyword"]: Declaration(**each) for each in json.loads(_native.declarations())}


def with_settings(
    has: Callable[[Declaration], bool], *, with_defaults: bool = True
) -> Callable[[T], T]:
    """Gives a class a keyword parameter, and a line in its docstring, for each setting it `has`.

    The class becomes a dataclass, from whose signature scikit-learn reads the parameters.
    """

    def declare(cls: T) -> T:
        chosen = list(filter(has, DECLARATIONS.values()))
        own = cls.__annotations__
        cls.__annotations__ = {**own, **{each.keyword: "Any" for each in chosen}}
        for each in chosen:
            setattr(cls, each.keyword, each.parse(each.default) if with_defaults else None)
        cls.__doc__ = f"{cls.__doc__}\n    Settings\n    --------\n"
        cls.__doc__ += "".join(each.describe() for each in chosen)
        dataclass(kw_only=True, repr=False, eq=False)(cls)
        return cls

    return declare


def changed(estimator: Any) -> dict[str, str]:
    """The estimator's settings that differ from its defaults, as text."""
    own = {name: value for name, value in estimator.get_params().items() if name in DECLARATIONS}
    defaults = as_text({name: getattr(type(estimator), name, None) for name in own})
    return {name: text for name, text in as_text(own).items() if text != defaults.get(name)}


def as_text(settings: Mapping[str, Any]) -> dict[str, str]:
    """Each value as the command line would take it. None leaves the default."""
    return {name: _text(value) for name, value in settings.items() if value is not None}


def _text(value: Any) -> str:
    if _qiskit.is_circuit(value):
        return _qiskit.as_qasm(value)
    if isinstance(value, Mapping):
        classes = _convert.names(np.array(list(value)))
        return ",".join(map("{}:{}".format, classes, value.values())) or "equal"
    if isinstance(value, tuple | list):
        is_range = all(isinstance(end, numbers.Integral) for end in value)
        return ("-" if is_range else ",").join(map(str, value))
    return str(value)
