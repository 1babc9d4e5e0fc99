"""A network, its measurements and their noise, as a `Model`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import InputError, require_within, under, unknown_name
from priorsmith.core.space import Space
from priorsmith.models.blocks import Blocks
from priorsmith.models.groups import Layout
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.noise.laplace import Laplace
from priorsmith.models.noise.loglaplace import LogLaplace
from priorsmith.models.noise.lognormal import LogNormal
from priorsmith.models.sbml.integrator import Tolerances
from priorsmith.models.sbml.predictions import Predictions, Sources, Term
from priorsmith.models.sbml.protocol import Formula, Measurement, Value, identity
from priorsmith.models.sbml.runs import Laboratory

MAX_MEASUREMENTS = 200_000
_SELECTORS = ("outputs", "conditions", "times")
_TOLERANCES = ("relative_tolerance", "absolute_tolerance")
_STEPS = "max_steps"


class SbmlModel(Model):
    """`table` is a problem's measurements, or None for a bare network.

    `args` may hold `outputs`, `conditions` and `times`, which say what is measured; the two
    tolerances and `max_steps`; and values for any parameters that are not in `space`. `fixed` has
    their defaults. Without `noise`, it is that of the measurements.
    """

    slowness = 10

    def __init__(
        self,
        laboratory: Laboratory,
        space: Space,
        table: Sequence[Measurement] | None,
        fixed: Mapping[str, float],
        noise: Noise | None,
        args: Mapping[str, Any],
    ) -> None:
        self.laboratory, self._table, self._fixed, self._own_noise = laboratory, table, fixed, noise
        self.measurements, sources, tolerances = self._arranged(space, args)
        terms = [sources.term(m.formula, m) for m in self.measurements]
        computed: dict[str, Term] = {}
        noise = noise or _noise(self.measurements, sources, computed)
        function = Predictions(sources, [*terms, *computed.values()], tolerances)
        usual = np.nan_to_num(function(space.typical[None])[0, len(terms) :]) if computed else ()
        computes = {name: v if v > 0 else 1.0 for name, v in zip(computed, usual, strict=True)}
        super().__init__(function, space, noise, args=args, computes=computes, may_fail=True)
        self.costly, self.layout = laboratory.stepper is None, _layout(self.measurements)
        self.integrated = np.isin(space.names, list(function.integrated))

    def columns(self, count: int | None = None) -> dict[str, Array]:
        keys = ["observable", *["condition"] * any(m.condition for m in self.measurements), "time"]
        columns = {key: np.array([getattr(m, key) for m in self.measurements]) for key in keys}
        return columns | {"group": _layout(self.measurements).labels}

    def with_args(self, **changes: Any) -> "SbmlModel":
        return self._rebuilt(self._table, {**self.function.args, **changes})

    def with_rows(self, sources: Array, **changes: Any) -> "SbmlModel":
        if changes.keys() != {"time"}:
            raise InputError("only the times of an SBML model's rows can be replaced")
        pairs = zip(sources, changes["time"], strict=True)
        rows = [replace(self.measurements[i], time=float(time)) for i, time in pairs]
        args = {k: v for k, v in self.function.args.items() if k not in _SELECTORS}
        return self._rebuilt(rows, args)

    def _rebuilt(self, table: Sequence[Measurement] | None, args: Mapping[str, Any]) -> "SbmlModel":
        return SbmlModel(self.laboratory, self.space, table, self._fixed, self._own_noise, args)

    def _arranged(
        self, space: Space, args: Mapping[str, Any]
    ) -> tuple[list[Measurement], Sources, Tolerances]:
        table = self._table or _bare_table(args)
        measurements = _selected(table, args)
        require_within(len(measurements), MAX_MEASUREMENTS, "measurements")
        known = [*_SELECTORS, *_TOLERANCES, _STEPS, *self._fixed, *self.laboratory.network.entities]
        known += [name for m in table for name in m.formula.names]
        values = {}
        for name in args.keys() - {*_SELECTORS}:
            if name in space.names:
                raise InputError(f"'{name}' is a free parameter, so it cannot be among `args`")
            if name not in known:
                raise InputError(unknown_name("argument", name, dict.fromkeys(known)))
            values[name] = _number(args[name], name)
        given = {key: values.pop(key) for key in _TOLERANCES if key in values}
        for key, value in given.items():
            if not 0 < value < 1:
                raise InputError(f"`{key}` must be between 0 and 1")
        if not 1 <= (steps := values.pop(_STEPS, Tolerances.steps)) <= 1e9:
            raise InputError(f"`{_STEPS}` must be from 1 to 1e9")
        named = {key.partition("_")[0]: value for key, value in given.items()}
        tolerances = Tolerances(**named, steps=int(steps))
        sources = Sources(self.laboratory, space.names, {**self._fixed, **values})
        return measurements, sources, tolerances


def _number(value: Any, name: str) -> float:
    number = real_array(value, f"`{name}`")
    if number.size != 1 or not np.isfinite(number).all():
        raise InputError(f"`{name}` must be one finite number")
    return float(number.item())


def _names(value: Any) -> list[str]:
    return [str(entry) for entry in np.atleast_1d(value)]


def _bare_table(args: Mapping[str, Any]) -> list[Measurement]:
    for key in ("outputs", "times"):
        if not np.size(args.get(key, ())):
            raise InputError(f"an SBML model needs `{key}` among its `args`")
    return [Measurement(text, Formula.of(text), 0.0) for text in _names(args["outputs"])]


def _selected(table: Sequence[Measurement], args: Mapping[str, Any]) -> list[Measurement]:
    """At new `times`, each series takes the overrides of its measurement that is nearest."""
    rows = list(table)
    for key, column in (("outputs", "observable"), ("conditions", "condition")):
        if key in args:
            known, wanted = dict.fromkeys(getattr(m, column) for m in table), _names(args[key])
            for name in wanted:
                if name not in known:
                    raise InputError(f"`{key}`: {unknown_name(column, name, known)}")
            rows = [m for m in rows if getattr(m, column) in wanted]
    if "times" in args:
        with under("`times`"):
            times = np.array([_time(entry) for entry in np.ravel(args["times"])])
        series: dict[str, list[Measurement]] = {}
        for measurement in rows:
            series.setdefault(measurement.series, []).append(measurement)
        require_within(len(series) * len(times), MAX_MEASUREMENTS, "measurements")
        rows = []
        for own in series.values():
            old = np.array([min(m.time, 1e300) for m in own])
            nearest = (np.abs(old - min(time, 1e300)).argmin() for time in times)
            rows += [replace(own[i], time=float(t)) for i, t in zip(nearest, times, strict=True)]
    if not rows:
        raise InputError("no measurement is left")
    return rows


def _time(entry: Any) -> float:
    try:
        time = float(entry)  # which also reads "inf"
    except (TypeError, ValueError):
        time = math.nan
    if math.isnan(time):
        raise InputError(f"'{entry}' is not a time. For a steady state, write inf")
    return time


def _noise(rows: Sequence[Measurement], sources: Sources, computed: dict[str, Term]) -> Noise:
    """A width is a number or a parameter where it can be. Others are added to `computed`."""
    named: dict[Any, str] = {}

    def width(measurement: Measurement) -> Value:
        assert measurement.width is not None
        function, inputs = term = sources.term(measurement.width, measurement)
        if all(isinstance(source, float) for source in inputs):
            with np.errstate(all="ignore"):
                value = float(function(*np.array(inputs)))
            if not 0 < value < math.inf:
                raise InputError(
                    f"observable '{measurement.observable}' has a noise of {value:g} at time "
                    f"{measurement.time:g}; it must be above zero"
                )
            return value
        if function is identity and isinstance(inputs[0], str):
            return inputs[0]
        name = named.setdefault((function, *inputs), f"noise formula {len(named) + 1}")
        computed[name] = term
        return name

    blocks: list[tuple[Noise, int]] = []
    for (distribution, scale), block in groupby(rows, lambda m: (m.distribution, m.scale)):
        widths = [width(measurement) for measurement in block]
        sigma: Any = widths[0] if len(set(widths)) == 1 else widths
        if scale == "lin":
            noise: Noise = (Gaussian if distribution == "normal" else Laplace)(sigma)
        else:
            family = LogNormal if distribution == "normal" else LogLaplace
            noise = family(sigma, base=10.0 if scale == "log10" else math.e)
        blocks.append((noise, len(widths)))
    return blocks[0][0] if len(blocks) == 1 else Blocks(blocks)


def _layout(rows: Sequence[Measurement]) -> Layout:
    several = len({m.condition for m in rows}) > 1
    labels = [
        (m.series if several else m.observable) + ", steady state" * (m.time == math.inf)
        for m in rows
    ]
    return Layout(np.zeros((len(rows), 0), dtype=int), np.array(labels), {})
