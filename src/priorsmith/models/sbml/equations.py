"""A network's differential equations in sympy, if nothing but the clock makes them jump."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import libsbml
import sympy
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from priorsmith.models.sbml.network import Network

TIME = sympy.Symbol("<time>", real=True)
PHASE = sympy.Symbol("<phase>", real=True)  # any time between the two switches around TIME

_NUMERIC: dict[int, Callable[..., Any]] = {
    libsbml.AST_PLUS: sympy.Add,
    libsbml.AST_TIMES: sympy.Mul,
    libsbml.AST_MINUS: lambda *terms: terms[0] - terms[1] if terms[1:] else -terms[0],
    libsbml.AST_DIVIDE: lambda above, below: above / below,
    libsbml.AST_POWER: sympy.Pow,
    libsbml.AST_FUNCTION_POWER: sympy.Pow,
    libsbml.AST_FUNCTION_ROOT: lambda degree, x: x ** (1 / degree),
    libsbml.AST_FUNCTION_LOG: lambda base, x: sympy.log(x) / sympy.log(base),
    libsbml.AST_FUNCTION_LN: sympy.log,
    libsbml.AST_FUNCTION_EXP: sympy.exp,
    libsbml.AST_FUNCTION_SIN: sympy.sin,
    libsbml.AST_FUNCTION_COS: sympy.cos,
    libsbml.AST_FUNCTION_TANH: sympy.tanh,
    libsbml.AST_FUNCTION_ABS: sympy.Abs,
    libsbml.AST_FUNCTION_MAX: sympy.Max,
    libsbml.AST_FUNCTION_MIN: sympy.Min,
    libsbml.AST_CONSTANT_E: lambda: sympy.E,
    libsbml.AST_CONSTANT_PI: lambda: sympy.pi,
    libsbml.AST_CONSTANT_TRUE: lambda: sympy.true,
    libsbml.AST_CONSTANT_FALSE: lambda: sympy.false,
    libsbml.AST_NAME_TIME: lambda: TIME,
}
_RELATIONS = {
    libsbml.AST_RELATIONAL_LT: sympy.Lt,
    libsbml.AST_RELATIONAL_LEQ: sympy.Le,
    libsbml.AST_RELATIONAL_GT: sympy.Gt,
    libsbml.AST_RELATIONAL_GEQ: sympy.Ge,
    libsbml.AST_RELATIONAL_EQ: sympy.Eq,
    libsbml.AST_RELATIONAL_NEQ: sympy.Ne,
}
_LOGICAL = {
    libsbml.AST_LOGICAL_AND: sympy.And,
    libsbml.AST_LOGICAL_OR: sympy.Or,
    libsbml.AST_LOGICAL_NOT: sympy.Not,
}


class NotCompilableError(Exception):
    """The network has a feature that only libroadrunner integrates."""


class Equations:
    """A species stands for what it means in SBML's formulas: mostly its concentration.

    `rates` are the derivatives of all that moves. They jump only at the times `switches`.
    `initial` has the first value of each name that no rule assigns. Rules are substituted in all.
    """

    def __init__(self, network: Network) -> None:
        self._network, self._model = network, network.model
        _require_plain(network)
        self.meaning = cache(self._meaning)
        self.initial = {
            name: self._first_value(name) for name in network.entities if name not in network.ruled
        }
        rates = {name: rate for name, rate in self._rates().items() if rate != 0}
        self.switches: list[Any] = []
        state = set(map(symbol, rates))
        relations = set().union(*(rate.atoms(Relational) for rate in rates.values()))
        phased = {relation: self._phased(relation, state) for relation in relations}
        self.rates = {name: rate.xreplace(phased) for name, rate in rates.items()}

    def _meaning(self, name: str) -> Any:
        if name in self._network.ruled:
            return self._number(self._model.getAssignmentRuleByVariable(name))
        if name in self._network.reactions:
            return self._number(self._model.getReaction(name).getKineticLaw())
        if name not in self._network.entities:
            raise NotCompilableError(f"the name '{name}'")
        return symbol(name)

    def _first_value(self, name: str) -> Any:
        network = self._network
        if assignment := self._model.getInitialAssignmentBySymbol(name):
            return self._number(assignment)
        if parameter := network.parameters.get(name):
            return _constant(parameter.getValue() if parameter.isSetValue() else math.nan)
        if compartment := network.compartments.get(name):
            return _constant(compartment.getSize() if compartment.isSetSize() else 1)
        species = network.species[name]
        size = symbol(species.getCompartment())
        amount = _constant(species.getInitialAmount() if species.isSetInitialAmount() else 0)
        if species.isSetInitialConcentration():
            amount = _constant(species.getInitialConcentration()) * size
        return amount if species.getHasOnlySubstanceUnits() else amount / size

    def _rates(self) -> dict[str, Any]:
        terms: dict[str, list[Any]] = {name: [] for name in self._network.state}
        for reaction in self._model.getListOfReactions():
            flux = self.meaning(reaction.getId())
            for sign, side in (
                (-1, reaction.getListOfReactants()),
                (1, reaction.getListOfProducts()),
            ):
                for reference in side:
                    if reference.isSetStoichiometryMath():
                        raise NotCompilableError("a formula for a stoichiometry")
                    species = self._network.species[name := reference.getSpecies()]
                    size = symbol(species.getCompartment())
                    count = reference.getStoichiometry() if reference.isSetStoichiometry() else 1
                    change = _constant(sign * count) * flux
                    if name in terms and not species.getBoundaryCondition():
                        terms[name] += [
                            change if species.getHasOnlySubstanceUnits() else change / size
                        ]
        for rule in self._model.getListOfRules():
            if rule.isRate():
                terms[rule.getVariable()] = [self._number(rule)]
        return {name: sympy.Add(*own) for name, own in terms.items()}

    def _phased(self, relation: Any, state: set[Any]) -> Any:
        """`relation`, which then stays true or false from one switch up to the next."""
        gap = relation.lhs - relation.rhs
        if gap.free_symbols & state:
            raise NotCompilableError("a rate that jumps with the state")
        if not gap.has(TIME):
            return relation
        if (slope := gap.diff(TIME)).has(TIME) or gap.has(sympy.Piecewise):
            raise NotCompilableError("a switch whose time has no formula")
        self.switches.append(-gap.xreplace({TIME: 0}) / slope)
        return relation.xreplace({TIME: PHASE})

    def _number(self, element: Any) -> Any:
        if element is None or not element.isSetMath():
            raise NotCompilableError("a missing formula")
        return _as_number(self._converted(element.getMath(), {}))

    def _converted(self, node: Any, bound: Mapping[str, Any]) -> Any:
        """`bound` are the arguments of the function definition that `node` is part of."""
        kind = node.getType()
        if node.isNumber():
            return _constant(node.getValue())
        if kind == libsbml.AST_NAME:
            return bound[name] if (name := node.getName()) in bound else self.meaning(name)
        parts = [self._converted(node.getChild(i), bound) for i in range(node.getNumChildren())]
        if kind in _NUMERIC:
            return _NUMERIC[kind](*map(_as_number, parts))
        if kind in _RELATIONS and len(parts) == 2:
            return _RELATIONS[kind](*map(_as_number, parts))
        if kind in _LOGICAL:
            return _LOGICAL[kind](*map(_as_truth, parts))
        if kind == libsbml.AST_FUNCTION_PIECEWISE:
            values, conditions = [*parts, sympy.nan][::2], [*parts[1::2], sympy.true]
            pairs = zip(map(_as_number, values), map(_as_truth, conditions), strict=True)
            return sympy.Piecewise(*pairs)
        if kind == libsbml.AST_FUNCTION and (
            defined := self._model.getFunctionDefinition(node.getName())
        ):
            names = [defined.getArgument(i).getName() for i in range(defined.getNumArguments())]
            return self._converted(defined.getBody(), dict(zip(names, parts, strict=True)))
        raise NotCompilableError(f"the formula {libsbml.formulaToL3String(node)}")


def symbol(name: str) -> Any:
    return sympy.Symbol(name, real=True)


def _require_plain(network: Network) -> None:
    model = network.model
    assigned = {rule.getVariable() for rule in model.getListOfRules()}
    first = {assignment.getSymbol() for assignment in model.getListOfInitialAssignments()}
    features = {
        "events": network.events,
        "a compartment that grows": assigned & network.compartments.keys(),
        "an algebraic rule, or a rule for a stoichiometry": (assigned | first)
        - {*network.entities},
        "a fast reaction": any(reaction.getFast() for reaction in model.getListOfReactions()),
        "a conversion factor": any(
            part.isSetConversionFactor() for part in (model, *network.species.values())
        ),
    }
    for feature, present in features.items():
        if present:
            raise NotCompilableError(feature)


def _constant(value: float) -> Any:
    whole = abs(value) < 2**31 and float(value).is_integer()
    return sympy.Integer(int(value)) if whole else sympy.Float(value, 17)


def _is_truth(expression: Any) -> bool:
    return isinstance(expression, Boolean) and not expression.is_Symbol


def _as_number(expression: Any) -> Any:
    return sympy.Piecewise((1, expression), (0, True)) if _is_truth(expression) else expression


def _as_truth(expression: Any) -> Any:
    return expression if _is_truth(expression) else sympy.Ne(expression, 0)
