"""Small SBML files and PEtab problems, written from formulas."""

import libsbml
import yaml


def write_sbml(path, species, parameters, reactions=(), *, volume=1.0, **more):
    """`reactions` are (reactant, product, rate). `more` has `initial`, `rules` and `events`."""
    document = libsbml.SBMLDocument(3, 2)
    model = document.createModel()
    model.setId("network")
    _add(model.createCompartment(), Id="cell", Size=volume, Constant=False, SpatialDimensions=3)
    flags = {"HasOnlySubstanceUnits": False, "BoundaryCondition": False, "Constant": False}
    for name, value in species.items():
        _add(
            model.createSpecies(), Id=name, Compartment="cell", InitialConcentration=value, **flags
        )
    for name, value in parameters.items():
        constant = name not in more.get("rules", {})
        _add(model.createParameter(), Id=name, Value=value, Constant=constant)
    for i, (reactant, product, rate) in enumerate(reactions):
        reaction = _add(model.createReaction(), Id=f"r{i}", Reversible=False)
        for name, create in (
            (reactant, reaction.createReactant),
            (product, reaction.createProduct),
        ):
            if name:
                _add(create(), Species=name, Stoichiometry=1, Constant=True)
        for name in species.keys() - {reactant, product}:
            _add(reaction.createModifier(), Species=name)
        _add(reaction.createKineticLaw(), Math=f"cell * ({rate})")
    for name, formula in more.get("initial", {}).items():
        _add(model.createInitialAssignment(), Symbol=name, Math=formula)
    for name, formula in more.get("rules", {}).items():
        _add(model.createAssignmentRule(), Variable=name, Math=formula)
    for trigger, name, formula in more.get("events", ()):
        event = _add(model.createEvent(), UseValuesFromTriggerTime=True)
        _add(event.createTrigger(), Math=trigger, InitialValue=False, Persistent=True)
        _add(event.createEventAssignment(), Variable=name, Math=formula)
    libsbml.writeSBMLToFile(document, str(path))
    return path


def _add(element, **values):
    for key, value in values.items():
        getattr(element, f"set{key}")(libsbml.parseL3Formula(value) if key == "Math" else value)
    return element


def write_conversion(folder, **more):
    """A ⇌ B at the rates k1 and k2, from A = 2 a0."""
    reactions = [("A", "B", "k1 * A"), ("B", "A", "k2 * B")]
    parameters = {"k1": 0.5, "k2": 0.25, "a0": 1.0}
    more = {"initial": {"A": "2 * a0"}} | more
    return write_sbml(folder / "model.xml", {"A": 0, "B": 0}, parameters, reactions, **more)


def write_problem(folder, version, **tables):
    """Each table is text with `|` between its cells. The model is `model.xml`."""
    for name, text in tables.items():
        rows = [[cell.strip() for cell in row.split("|")] for row in text.strip().splitlines()]
        (folder / f"{name}.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    files = {f"{name}_files": [f"{name}.tsv"] for name in tables}
    if version == 1:
        (parameters,) = files.pop("parameter_files")
        problem = files | {"sbml_files": ["model.xml"]}
        content = {"format_version": 1, "parameter_file": parameters, "problems": [problem]}
    else:
        model = {"network": {"language": "sbml", "location": "model.xml"}}
        content = {"format_version": "2.0.0", "model_files": model} | files
    (folder / "problem.yaml").write_text(yaml.safe_dump(content))
    return folder / "problem.yaml"
