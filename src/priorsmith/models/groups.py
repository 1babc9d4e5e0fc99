"""Parameters that vary by the levels of a column of a long table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within, under, unknown_name
from priorsmith.core.population import SCALES, Member
from priorsmith.core.space import Linked, Space
from priorsmith.models.function import UserFunction
from priorsmith.settings.model import MAX_PARAMETERS

_KEYS = ("by", "spread", "scale")


@dataclass(frozen=True, eq=False)
class Layout:
    """The rows of a long table: which columns of θ each is predicted from, and its labels."""

    columns: Array  # (m, the function's parameters)
    labels: Array  # (m,) text
    by: dict[str, Array]  # (m,) levels, for each parameter that varies

    def rows(self, kept: Array) -> "Layout":
        by = {name: levels[kept] for name, levels in self.by.items()}
        return Layout(self.columns[kept], self.labels[kept], by)


class Grouping:
    """`groups` maps a parameter of `base` to `by`, and perhaps a `spread` and a `scale`.

    `by` has a label for each row, or names an argument that has. Without a spread each level gets
    a copy `name[level]` of the prior. With one, `name` is the population's centre, `name_spread`
    its standard deviation on the scale, and `name[level]` is drawn from them.
    """

    def __init__(self, base: Space, groups: Mapping[str, Any], args: Mapping[str, Any]) -> None:
        self.base, self._groups = base, groups
        labels = {}
        for name, group in groups.items():
            base.index(name)
            with under(name):
                labels[name] = _labels(_checked(group)["by"], args)
        shared: dict[str, Any] = {}
        spreads: dict[str, Any] = {}
        members: dict[str, Member] = {}
        for name, entry in base.parameters.items():
            levels = [f"{name}[{level}]" for level in dict.fromkeys(labels.get(name, ()))]
            if name in groups and groups[name].get("spread") is None:
                if isinstance(entry, Linked):
                    raise InputError(f"'{name}' has a joint prior, so it needs a `spread` to vary")
                shared |= dict.fromkeys(levels, entry)
                continue
            shared[name] = entry
            if name in groups:
                with under(name):
                    member, prior = self._member(name)
                spreads |= prior
                members |= dict.fromkeys(levels, member)
        if twice := spreads.keys() & shared.keys():
            raise InputError(f"'{min(twice)}' is kept for a spread: rename that parameter")
        entries = shared | spreads | members
        require_within(len(entries), MAX_PARAMETERS, "parameters, with those of the groups")
        self._places = {name: i for i, name in enumerate(entries)}
        self.layout = self._layout(labels)
        self._distinct = np.unique(self.layout.columns, axis=0)
        turning = {*np.array(base.names)[base.periodic]}
        periodic = [name for name in shared if {name, name.partition("[")[0]} & turning]
        self.space = Space(entries, constraint=base.constraint and self._allowed, periodic=periodic)

    def names_by_row(self, layout: Layout) -> dict[str, list[str]]:
        """For each parameter that varies, the one that stands for it in each row."""
        return {
            name: [self.space.names[i] for i in layout.columns[:, self.base.index(name)]]
            for name in self._groups
        }

    def relaid(
        self, layout: Layout, args: Mapping[str, Any], changes: Mapping[str, Any]
    ) -> tuple[Layout, dict[str, Any]]:
        """The rows, and their arguments, once `changes` replace some of `args`.

        New columns as long as the table take the place of the old. Those of another length are
        rows of their own if they say which levels they belong to, and else hold for every group.
        """
        count = len(layout.labels)
        columns = {key for key, value in args.items() if _is_column(value, count)}
        lengths = {len(changes[key]) for key in columns & changes.keys() if np.ndim(changes[key])}
        if len(lengths) > 1:
            raise InputError(f"the new columns differ in length: {sorted(lengths)}")
        size = lengths.pop() if lengths else count
        named = {n: g["by"] for n, g in self._groups.items() if isinstance(g["by"], str)}
        given = {
            n: np.resize(_labels(by, changes), size) for n, by in named.items() if by in changes
        }
        if size == count:
            single = [key for key in columns & changes.keys() if not np.ndim(changes[key])]
            filled = {key: np.full(count, changes[key]) for key in single}
            return self._layout(layout.by | given), {**args, **changes, **filled}
        cells = _cells(layout.columns)
        if given:
            matches = [np.equal.outer(given[n], layout.by[n]) for n in given]
            fitting = np.all(matches, axis=0)[:, [rows[0] for rows in cells]]
            new, old = np.nonzero(fitting)
            if not fitting.any(axis=1).all():
                row = fitting.any(axis=1).argmin()
                level = ", ".join(dict.fromkeys(levels[row] for levels in given.values()))
                raise InputError(f"the data have no group '{level}'")
        else:
            old, new = np.indices((len(cells), size)).reshape(2, -1)
        sources = np.array([rows[0] for rows in cells])[old]
        relaid = {**args, **changes}
        for key in columns:
            value = np.asarray(relaid[key])
            if key in changes:
                relaid[key] = np.broadcast_to(value, (size, *value.shape[1:]))[new]
            elif any((value[cells[cell]] != value[cells[cell][0]]).any() for cell in set(old)):
                raise InputError(f"`{key}` changes within a group, so give its new values too")
            else:
                relaid[key] = value[sources]
        return self._layout({name: labels[sources] for name, labels in layout.by.items()}), relaid

    def _member(self, name: str) -> tuple[Member, dict[str, Any]]:
        group, i = self._groups[name], self.base.index(name)
        lower, upper = self.base.lower[i], self.base.upper[i]
        scale = group.get("scale") or ("log" if lower >= 0 else "linear")
        if scale not in SCALES:
            raise InputError(unknown_name("scale", scale, SCALES))
        known = isinstance(group["spread"], int | float)
        member = Member(name, group["spread"] if known else f"{name}_spread", scale)
        if lower < member.lower or upper > member.upper:
            raise InputError(f"the {scale} scale needs bounds within [0, {member.upper:g}]")
        prior = {} if known else {f"{name}_spread": group["spread"]}
        if (group["spread"] <= 0) if known else (Space(prior).lower[0] < 0):
            raise InputError("`spread` is a standard deviation, so it must be above zero")
        return member, prior

    def _layout(self, labels: dict[str, Array]) -> Layout:
        if len(lengths := {len(column) for column in labels.values()}) > 1:
            raise InputError(f"the columns under `by` differ in length: {sorted(lengths)}")
        columns = np.empty((lengths.pop(), self.base.dimension), dtype=int)
        for i, name in enumerate(self.base.names):
            names = [f"{name}[{level}]" for level in labels[name]] if name in labels else [name]
            if unknown := set(names) - self._places.keys():
                raise InputError(f"the data have no group for '{min(unknown)}'")
            columns[:, i] = [self._places[entry] for entry in names]
        distinct = dict.fromkeys(tuple(column) for column in labels.values())
        return Layout(columns, np.array(list(map(", ".join, zip(*distinct, strict=True)))), labels)

    def _allowed(self, theta: Array) -> Array:
        return np.asarray(self.base.allowed(theta[:, self._distinct]).all(axis=1))


def by_groups(function: UserFunction, layout: Layout) -> Callable[[Array], Array]:
    """`function` on each group's own parameters and its own rows of the arguments, in turn."""
    count, calls = len(layout.labels), []
    for rows in _cells(layout.columns):
        args = of_rows(function.args, count, rows)
        calls.append((replace(function, args=args), rows, layout.columns[rows[0]]))

    def predict(theta: Array) -> Array:
        predictions = np.empty((count, len(theta)))
        for call, rows, columns in calls:
            values = call(theta[:, columns])
            if values.shape[1] not in (1, len(rows)):
                raise InputError(
                    f"{function.name} returned {values.shape[1]} numbers for the {len(rows)} rows "
                    f"of the group '{layout.labels[rows[0]]}'. It is called for each group, with "
                    f"that group's rows of every argument that has {count} entries"
                )
            predictions[rows] = values.T
        return predictions.T

    return predict


def columns_among(args: Mapping[str, Any], count: int) -> dict[str, Array]:
    """The arguments that have one number or one text for each of `count` outputs."""
    columns = {key: value for key, value in args.items() if _is_column(value, count)}
    return {
        key: np.asarray(value, dtype=str if isinstance(next(iter(value)), str) else None)
        for key, value in columns.items()
        if all(isinstance(entry, str | Real) for entry in value)
    }


def of_rows(args: Mapping[str, Any], count: int, rows: Array) -> dict[str, Any]:
    """`args`, with those that have `count` entries cut down to `rows`."""
    return {k: np.asarray(v)[rows] if _is_column(v, count) else v for k, v in args.items()}


def level_names(values: Any) -> Array:
    """Labels as text; a subject numbered 1 is "1", though its column was read as numbers."""
    return np.array(
        [f"{v:.15g}" if isinstance(v, float) else str(v) for v in np.ravel(values).tolist()]
    )


def _cells(columns: Array) -> list[Array]:
    """The rows that share all their parameters, in the order of their first."""
    cell = np.unique(columns, axis=0, return_inverse=True)[1].ravel()
    return [np.flatnonzero(cell == number) for number in dict.fromkeys(cell.tolist())]


def _is_column(value: Any, count: int) -> bool:
    return (
        not isinstance(value, str | Mapping)
        and hasattr(value, "__len__")
        and (getattr(value, "ndim", 1) > 0 and len(value) == count)
    )


def _checked(group: Any) -> Mapping[str, Any]:
    if not isinstance(group, Mapping) or "by" not in group:
        raise InputError("a group needs `by`: a label for each row, or an argument's name")
    for key in group.keys() - _KEYS:
        raise InputError(unknown_name("key", key, _KEYS))
    if group.get("scale") and group.get("spread") is None:
        raise InputError("`scale` has no meaning without a `spread`")
    return group


def _labels(by: Any, args: Mapping[str, Any]) -> Array:
    if isinstance(by, str) and by not in args:
        raise InputError(unknown_name("argument", by, args))
    return level_names(args[by] if isinstance(by, str) else by)
