"""A first study from a formula, whose names are the columns of a table or else parameters."""

import ast
import json
import math
import re

import numpy as np

from priorsmith.core.errors import InputError, unknown_name
from priorsmith.settings.data import DataFile
from priorsmith.study.tables import open_data, read_argument, read_observation

FUNCTIONS = {"exp", "log", "log10", "sqrt", "abs", "sin", "cos", "tan", "arctan", "tanh", "where"}
FUNCTIONS |= {"minimum", "maximum"}
_ARITHMETIC = (
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
    *(ast.Constant, ast.Name, ast.Call, ast.Load),
)
_RESERVED = ("theta", "sigma", "weight")


def formula_files(formula: str, data: str, quoted_path: str) -> dict[str, str]:
    """The study's entry and its model, for `column = expression`."""
    response, _, text = (part.strip() for part in formula.partition("="))
    expression = _parsed(text)
    found = [node for node in ast.walk(expression) if isinstance(node, ast.Name)]
    called = {node.func for node in ast.walk(expression) if isinstance(node, ast.Call)}
    found.sort(key=lambda node: node.col_offset)
    names = list(dict.fromkeys(node.id for node in found if node not in called))
    observed = DataFile(file=data, column=response)
    with open_data(observed) as (table, _):
        headers = {re.sub(r"\W+", "_", title).strip("_"): title for title in table.header}
    columns = {name: headers[name] for name in names if name in headers}
    parameters = [name for name in names if name not in columns and name != "pi"]
    if not columns or not parameters:
        raise InputError(
            f"the formula needs a parameter, and one of the columns {', '.join(headers)}"
        )
    for name in {*names} & {*_RESERVED[:2], *FUNCTIONS} | {*parameters} & {*_RESERVED}:
        raise InputError(f"the name '{name}' is taken: use another in the formula")

    values = [read_argument(DataFile(file=data, column=title)) for title in columns.values()]
    measured = float(np.nanmax(np.abs(read_observation(observed)))) or 1.0
    largest = max(1.0, measured, *(np.abs(v).max() for v in values if v.dtype.kind == "f"))
    top, noise = (10.0 ** math.ceil(math.log10(size)) for size in (2 * largest, measured))

    def column(title: str) -> str:
        return f"{{file: {quoted_path}, column: {json.dumps(title, ensure_ascii=False)}}}"

    study = [
        *("  model_fit:", "    model:", "      predict: model.py:predict", "      args:"),
        *(f"        {name}: {column(title)}" for name, title in columns.items()),
        "      parameters:   # guesses from the size of the data: put in what you know",
        *(f"        {name}: [{top * 1e-9:g}, {top:g}]" for name in parameters),
        f"        sigma: {{distribution: loguniform, a: {noise * 1e-5:g}, b: {noise:g}}}",
        "      noise: {kind: gaussian, sigma: sigma}",
        f"    observation: {column(response)}",
        "    fit: {}",
    ]
    from_numpy = sorted({node.id for node in found} - {*columns, *parameters})
    model = [
        *([f"from numpy import {', '.join(from_numpy)}", "", ""] if from_numpy else []),
        f"def predict(theta, {', '.join(columns)}):",
        '    """One row of predictions for each row of theta, whose last column is sigma."""',
        *(f"    {name} = theta[:, {i}:{i + 1}]" for i, name in enumerate(parameters)),
        f"    return {ast.unparse(expression)}",
    ]
    return {"study.yaml": "\n".join(study) + "\n", "model.py": "\n".join(model) + "\n"}


def _parsed(text: str) -> ast.expr:
    try:
        expression = ast.parse(text.replace("^", "**"), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"write the formula as `column = expression`, with * for products, not '{text}'"
        ) from error
    for node in ast.walk(expression):
        if not isinstance(node, _ARITHMETIC):
            raise InputError(f"a formula is arithmetic, and `{ast.unparse(node)}` is not")
        if isinstance(node, ast.Call) and ast.unparse(node.func) not in FUNCTIONS:
            raise InputError(unknown_name("function", ast.unparse(node.func), sorted(FUNCTIONS)))
    return expression
