"""Rates and their derivatives, from sympy's expressions to `Lanes`."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import sympy

from priorsmith.models.sbml.equations import NotCompilableError
from priorsmith.models.sbml.lanes import Lanes, Program


class Power(sympy.Function):
    """x^e, whose slope at x = 0 is finite. sympy's is e x^e / x."""

    def fdiff(self, argindex: int = 1) -> Any:
        base, exponent = self.args
        if argindex == 2:
            return sympy.Piecewise((0, sympy.Eq(base, 0)), (self * sympy.log(base), True))
        at_zero = sympy.Piecewise((1, sympy.Eq(exponent, 1)), (0, True))
        return sympy.Piecewise((at_zero, sympy.Eq(base, 0)), (exponent * self / base, True))


class Lifted(sympy.Function):
    """Its first argument, or zero if that is below zero by no more than the second."""

    is_real = True

    def _eval_derivative(self, variable: Any) -> Any:
        return self.args[0].diff(variable)


class Finite(sympy.Function):
    """Its argument, or zero where that is not finite."""


def slope(rate: Any, variable: Any) -> Any:
    """A steep switch, such as 1 / (1 + x^500), is flat where its derivative overflows."""
    terms = (term.diff(variable) for term in sympy.Add.make_args(rate) if term.has(variable))
    return sympy.Add(*(Finite(term) if term.has(Power, sympy.exp) else term for term in terms))


def with_safe_powers(expression: Any, state: set[Any], slack: Any) -> Any:
    """The integrator's own error can take a vanishing species below zero, where x^1.5 is NaN."""
    lifted = {name: Lifted(name, slack) for name in state}
    return expression.replace(
        lambda part: part.is_Pow and not part.exp.is_Integer,
        lambda part: Power(part.base.xreplace(lifted), part.exp),
    )


def _sign(x: Lanes) -> Lanes:
    return (x > 0).choose(1, (x < 0).choose(-1, 0))


_FUNCTIONS: dict[Any, Callable[..., Lanes]] = {
    sympy.exp: Lanes.exp,
    sympy.log: Lanes.log,
    sympy.sin: lambda x: x.apply("sin"),
    sympy.cos: lambda x: x.apply("cos"),
    sympy.tanh: lambda x: x.apply("tanh"),
    sympy.Abs: abs,
    sympy.sign: _sign,
    sympy.Heaviside: lambda x, at_zero: x.equals(0).choose(at_zero, (x > 0).choose(1, 0)),
    sympy.Max: lambda *xs: reduce(Lanes.at_least, xs),
    sympy.Min: lambda *xs: reduce(Lanes.at_most, xs),
    sympy.Lt: operator.lt,
    sympy.Le: operator.le,
    sympy.Gt: operator.gt,
    sympy.Ge: operator.ge,
    sympy.Eq: Lanes.equals,
    sympy.Ne: lambda x, y: ~x.equals(y),
    sympy.And: lambda *xs: reduce(operator.and_, xs),
    sympy.Or: lambda *xs: reduce(operator.or_, xs),
    sympy.Not: operator.invert,
    sympy.ITE: lambda test, yes, no: (test & yes) | (~test & no),
    Power: Lanes.power,
    Finite: lambda x: (abs(x) < math.inf).choose(x, 0),
    Lifted: lambda x, slack: (x + slack < 0).choose(x, x.at_least(0)),
}


class Evaluation:
    """Computes each part of an expression once, from the `values` of some symbols.

    A part that has none of them is left to the `outer` evaluation, and so stays out of a loop.
    """

    def __init__(
        self, program: Program, values: Mapping[Any, Lanes], outer: "Evaluation | None" = None
    ) -> None:
        self._program, self._outer, self._block = program, outer, program.builder.block
        self._own, self._known = set(values), dict(values)

    def __call__(self, expression: Any) -> Lanes:
        if expression not in self._known:
            if self._outer and self._is_outer(expression):
                with self._program.builder.goto_block(self._outer._block):
                    self._known[expression] = self._outer(expression)
            else:
                self._known[expression] = self._computed(expression)
        return self._known[expression]

    def _is_outer(self, expression: Any) -> bool:
        return self._own.isdisjoint(expression.free_symbols)

    def _computed(self, expression: Any) -> Lanes:
        parts = expression.args
        if expression.is_Number or expression.is_NumberSymbol:
            return self._program.lanes(float(expression))
        if expression in (sympy.true, sympy.false):
            return self._program.lanes(float(bool(expression))) > 0
        if expression.is_Add or expression.is_Mul:
            if self._outer and len(fixed := list(filter(self._is_outer, parts))) > 1:
                parts = (expression.func(*fixed), *(p for p in parts if p not in fixed))
            return reduce(operator.add if expression.is_Add else operator.mul, map(self, parts))
        if expression.is_Pow:
            return self._power(*parts)
        if expression.is_Piecewise:
            result = self._program.lanes(math.nan)
            for value, condition in reversed(parts):
                result = self(condition).choose(self(value), result)
            return result
        if expression.func not in _FUNCTIONS:
            raise NotCompilableError(f"the formula {expression}")
        return _FUNCTIONS[expression.func](*map(self, parts))

    def _power(self, base: Any, exponent: Any) -> Lanes:
        if not exponent.is_Integer:
            return self(base).power(self(exponent))
        if exponent == -1:
            return 1 / self(base)
        half = int(exponent) // 2
        return self(base**half) * self(base ** (exponent - half))
