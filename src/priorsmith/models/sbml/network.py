"""An SBML file: what its names mean, and copies of it that are ready to integrate."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import libsbml

from priorsmith.core.errors import InputError

GATE = "priorsmith_gate"  # until this time, each trigger stays as it was


class Network:
    def __init__(self, document: libsbml.SBMLDocument) -> None:
        for i in range(document.getNumErrors()):
            if (error := document.getError(i)).isError() or error.isFatal():
                text = " ".join(error.getMessage().split())
                raise InputError(f"the SBML file is not valid at line {error.getLine()}: {text}")
        if document.getModel() is None:
            raise InputError("the SBML file holds no model")
        self._document = document = document.clone()
        if (document.getLevel(), document.getVersion()) < (2, 2):  # no initial assignments yet
            document.setLevelAndVersion(2, 4, False)
        if document.isPackageEnabled("comp"):
            _convert(document, "flatten comp")
        _convert(document, "promoteLocalParameters")
        self._text = libsbml.writeSBMLToString(document)
        self.model = model = document.getModel()
        self.species = {s.getId(): s for s in model.getListOfSpecies()}
        self.compartments = {c.getId(): c for c in model.getListOfCompartments()}
        self.parameters = {p.getId(): p for p in model.getListOfParameters()}
        self.entities = self.compartments | self.parameters | self.species
        self.reactions = {reaction.getId() for reaction in model.getListOfReactions()}
        self.events = model.getNumEvents()
        self.ruled = {r.getVariable() for r in model.getListOfRules() if r.isAssignment()}
        moved = {r.getVariable() for r in model.getListOfRules() if r.isRate()}
        for event in model.getListOfEvents():
            moved |= {a.getVariable() for a in event.getListOfEventAssignments()}
        moved |= {name for name, species in self.species.items() if not species.getConstant()}
        self.state = [name for name in self.entities if name in moved - self.ruled]
        nodes = [node for part in model.getListOfAllElements() for node in _nodes_of(part)]
        self.autonomous = all(node.getType() != libsbml.AST_NAME_TIME for node in nodes)
        used = {node.getName() for node in nodes if node.isName()}
        used |= {part.getConversionFactor() for part in (model, *self.species.values())}
        assigned = {a.getSymbol() for a in model.getListOfInitialAssignments()}
        self._constant = {name for name, p in self.parameters.items() if p.getConstant()}
        plain = self.parameters.keys() - self.ruled - moved
        self.inert = plain - used  # the equations are the same whatever their values
        self.steady = plain  # only a condition changes these
        self.defaults = {
            name: self.parameters[name].getValue()
            for name in plain - assigned
            if self.parameters[name].isSetValue()
        }

    @classmethod
    def read(cls, path: str | Path) -> "Network":
        if not (path := Path(path).expanduser()).is_file():
            raise InputError(f"there is no file '{path}'")
        return cls(libsbml.readSBMLFromFile(str(path)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __contains__(self, name: str) -> bool:
        return name in self.entities or name in self.reactions

    def selection(self, name: str) -> str:
        """libroadrunner's name for what `name` means in a formula."""
        species = self.species.get(name)
        return f"[{name}]" if species and not species.getHasOnlySubstanceUnits() else name

    def require_settable(self, name: str) -> None:
        if name in self.ruled:
            raise InputError(f"'{name}' cannot be set: a rule of the SBML file assigns it")

    def handle(self, name: str) -> str:
        """The constant that holds the initial value of `name` in a prepared copy."""
        changes = name in self.entities and name not in self._constant
        return f"priorsmith_initial_{name}" if changes else name

    def prepared(self, targets: Iterable[str]) -> str:
        """SBML in which `targets` start at their `handle`, and triggers wait for the `GATE`."""
        document = self._document.clone()
        model = document.getModel()
        for name in targets:
            model.removeInitialAssignment(name)
            if name not in self.entities:  # a later change needs it
                _add_parameter(model, name, 1)
            if (handle := self.handle(name)) == name:
                model.getParameter(name).setValue(1)
                continue
            _add_parameter(model, handle, 1)
            _assign(model, name, handle)
        for name, species in self.species.items():
            if name not in self.ruled and not model.getInitialAssignmentBySymbol(name):
                _keep_as_given(model, species)
        if self.events:
            _add_parameter(model, GATE, 0)
        for i, event in enumerate(model.getListOfEvents()):
            _gate(model, event.getTrigger(), *trigger_names(i))
        return str(libsbml.writeSBMLToString(document))


def trigger_names(event: int) -> tuple[str, str]:
    """The parameters that say whether a trigger holds now, and held before the last change."""
    return f"priorsmith_holds_{event}", f"priorsmith_held_{event}"


def _gate(model: Any, trigger: Any, holds: str, held: str) -> None:
    """libroadrunner misses a trigger that a change from outside makes true. So each keeps its
    old value for an instant, and the integrator then sees it turn."""

    def around(template: str) -> Any:
        math = libsbml.parseL3Formula(template)
        math.replaceArgument("given", given)
        return math

    given = trigger.getMath().deepCopy()
    _add_parameter(model, held, trigger.getInitialValue())
    _add_parameter(model, holds, 0).setConstant(False)
    rule = model.createAssignmentRule()
    rule.setVariable(holds)
    rule.setMath(around("piecewise(1, given, 0)"))
    trigger.setMath(around(f"(time < {GATE} && {held} > 0.5) || (time >= {GATE} && given)"))
    trigger.setInitialValue(True)


def _keep_as_given(model: Any, species: Any) -> None:
    """libroadrunner would fix the initial amount by the compartment's size at loading."""
    size = species.getCompartment()
    if species.isSetInitialConcentration():
        given = repr(species.getInitialConcentration())
        amount = species.getHasOnlySubstanceUnits()
        _assign(model, species.getId(), f"{given} * {size}" if amount else given)


def _assign(model: Any, name: str, formula: str) -> None:
    assignment = model.createInitialAssignment()
    assignment.setSymbol(name)
    assignment.setMath(libsbml.parseL3Formula(formula))


def _add_parameter(model: Any, name: str, value: float) -> Any:
    parameter = model.createParameter()
    parameter.setId(name)
    parameter.setValue(float(value))
    parameter.setConstant(True)
    return parameter


def _convert(document: Any, option: str) -> None:
    properties = libsbml.ConversionProperties()
    properties.addOption(option, True)
    if document.convert(properties) != libsbml.LIBSBML_OPERATION_SUCCESS:
        raise InputError(f"libSBML's conversion '{option}' fails on the SBML file")


def _nodes_of(part: Any) -> Iterator[Any]:
    waiting = [part.getMath()] if hasattr(part, "getMath") and part.isSetMath() else []
    while waiting:
        node = waiting.pop()
        waiting += [node.getChild(i) for i in range(node.getNumChildren())]
        yield node
