"""The figures that `Posterior.plot` offers."""

from typing import Any

from matplotlib.figure import Figure

from priorsmith.core.errors import InputError, unknown_name
from priorsmith.figures.bands import bands_figure
from priorsmith.figures.corner import corner_figure
from priorsmith.figures.profiles import profiles_figure
from priorsmith.posterior.fit import FitResult
from priorsmith.posterior.result import Posterior

KINDS = ("corner", "bands", "profiles")


def posterior_figure(result: Posterior, kind: str, **options: Any) -> Figure:
    if kind not in KINDS:
        raise InputError(unknown_name("kind of plot", kind, KINDS))
    if kind == "bands":
        return bands_figure(result.bands(**options), result.warnings)
    if kind == "profiles":
        if not isinstance(result, FitResult):
            raise InputError("only `fit` makes profiles")
        return profiles_figure(result)
    return corner_figure(result, **options)
