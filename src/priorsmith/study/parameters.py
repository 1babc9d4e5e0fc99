"""Turns the `parameters` of a study's model into distributions."""

from collections.abc import Mapping
from typing import Any

from priorsmith.core.errors import InputError, under, unknown_name
from priorsmith.core.marginals import JOINT_ADVICE
from priorsmith.core.points import WeightedPoints
from priorsmith.settings.model import DistributionSettings, EarlierSettings
from priorsmith.study.tables import read_weighted


def build_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    entries = {}
    for name, entry in parameters.items():
        with under(name):
            entries[name] = build_distribution(entry)
    earlier = {n: e for n, e in entries.items() if isinstance(e, EarlierSettings)}
    for table in {entry.posterior.model_dump_json() for entry in earlier.values()}:
        together = {n: e for n, e in earlier.items() if e.posterior.model_dump_json() == table}
        with under(", ".join(together)):
            entries |= _from_samples(together)
    return entries


def _from_samples(entries: dict[str, EarlierSettings]) -> dict[str, Any]:
    from priorsmith.posterior.next_prior import as_prior

    table = next(iter(entries.values())).posterior
    points, weights = read_weighted(table, [e.column or name for name, e in entries.items()])
    samples = WeightedPoints(tuple(entries), points, weights)
    return as_prior(samples, {name: entry.bounds for name, entry in entries.items()})


def build_distribution(entry: Any) -> Any:
    """Anything but a named distribution stays as it is."""
    if not isinstance(entry, DistributionSettings):
        return entry
    family = _family(entry.distribution)
    shapes = family.shapes.replace(",", " ").split() if family.shapes else []
    keys = [*shapes, "loc", *(["scale"] if hasattr(family, "pdf") else [])]
    for key, value in entry.arguments.items():
        if key not in keys:
            raise InputError(unknown_name("key", key, keys))
        if not isinstance(value, int | float):
            raise InputError(f"`{key}` must be a number, not {value!r}")
    if missing := [shape for shape in shapes if shape not in entry.arguments]:
        bounds = ": its bounds are `a` and `b`" * (entry.distribution == "loguniform")
        raise InputError(f"{entry.distribution} needs `{missing[0]}`{bounds}")
    return family(**entry.arguments)


def _family(name: str) -> Any:
    import scipy.stats

    kinds = scipy.stats.rv_continuous | scipy.stats.rv_discrete
    families = {key: value for key, value in vars(scipy.stats).items() if isinstance(value, kinds)}
    if name in families:
        return families[name]
    if hasattr(getattr(scipy.stats, name, None), "rvs"):
        raise InputError(f"{name} is a joint distribution: {JOINT_ADVICE}")
    if name.casefold() in ("normal", "gaussian"):
        raise InputError(f"write `{{distribution: norm, loc: MEAN, scale: WIDTH}}` for '{name}'")
    raise InputError(unknown_name("distribution", name, families).partition(" (")[0])
