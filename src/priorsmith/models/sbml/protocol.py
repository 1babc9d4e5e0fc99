"""What is done to a network and what is measured, in terms that PEtab's versions share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import sympy
from petab.v1.math import sympify_petab

from priorsmith.core.errors import InputError

Value = float | str  # a number, or a parameter's name


@dataclass(frozen=True)
class Formula:
    """An expression of PEtab's mathematics, and what its placeholders stand for."""

    expression: Any
    placeholders: tuple[tuple[str, Value], ...] = ()

    @classmethod
    def of(cls, given: Any, placeholders: Mapping[str, Any] | None = None) -> "Formula":
        """`given` and the placeholders' values are text, numbers or sympy's expressions."""
        expression, plain = parsed(given), {}
        for name, override in (placeholders or {}).items():
            if (value := cls(parsed(override)).value) is None:
                expression = expression.xreplace({parsed(name): parsed(override)})
            elif name in compiled(expression)[0]:
                plain[name] = value
        return cls(expression, tuple(plain.items()))

    @property
    def inputs(self) -> tuple[Value, ...]:
        """The arguments of `function`."""
        known = dict(self.placeholders)
        return tuple(known.get(name, name) for name in compiled(self.expression)[0])

    @property
    def names(self) -> set[str]:
        return {value for value in self.inputs if isinstance(value, str)}

    @property
    def function(self) -> Callable[..., Any]:
        return compiled(self.expression)[1]

    @property
    def value(self) -> Value | None:
        """The number or the one name that it is, or else None."""
        if self.expression.is_Symbol:
            return self.inputs[0]
        return None if self.names else float(self.function(*self.inputs))


Changes = tuple[tuple[str, Formula], ...]  # made all at once


@dataclass(frozen=True)
class Period:
    start: float
    changes: Changes = ()


@dataclass(frozen=True)
class Experiment:
    """`initial` replaces values of the SBML file before its initial assignments are made.

    With `settled`, the state is then that of the steady state which those initial values reach.
    If the run `resumes` there, an event whose trigger held does not fire again.
    """

    initial: Changes = ()
    periods: tuple[Period, ...] = (Period(0.0),)
    settled: Changes | None = None
    resumes: bool = False


@dataclass(frozen=True)
class Measurement:
    """One output. `time` is infinite for a steady state."""

    observable: str
    formula: Formula
    time: float
    condition: str = ""
    experiment: Experiment = field(default_factory=Experiment)
    width: Formula | None = None  # of the noise
    distribution: str = "normal"
    scale: str = "lin"  # on which the noise has that distribution

    @property
    def series(self) -> str:
        return f"{self.observable}, {self.condition}" if self.condition else self.observable


def with_observables(given: Any, formulas: Mapping[str, Any]) -> Any:
    """A noise formula, with the `formulas` of the observables that it names."""
    expression = parsed(given)
    named = (symbol for symbol in expression.free_symbols if symbol.name in formulas)
    return expression.xreplace({symbol: parsed(formulas[symbol.name]) for symbol in named})


def identity(value: Any) -> Any:
    return value


@lru_cache(maxsize=10_000)
def parsed(given: Any) -> Any:
    if isinstance(given, sympy.Basic):
        return given
    if not isinstance(given, str):
        return sympy.Float(float(given), 17)
    try:
        return sympify_petab(given.strip())
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot read the formula '{given}': {error}") from error


@lru_cache(maxsize=10_000)
def compiled(expression: Any) -> tuple[tuple[str, ...], Callable[..., Any]]:
    """The names in `expression`, and a function of arrays with one argument for each."""
    if expression.is_Number:
        number = float(expression)
        return (), lambda: number
    symbols = sorted(expression.free_symbols, key=str)
    if expression.is_Symbol:
        return (expression.name,), identity
    return tuple(map(str, symbols)), sympy.lambdify(symbols, expression, "numpy", dummify=True)
