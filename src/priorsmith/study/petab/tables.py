"""What either version of PEtab says, and its parameters' priors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from scipy import stats

from priorsmith.core.errors import InputError, unknown_name
from priorsmith.core.marginals import LogFlat, Truncated, marginal_of
from priorsmith.models.sbml.network import Network
from priorsmith.models.sbml.protocol import Measurement

_FAMILIES = {
    "normal": stats.norm,
    "laplace": stats.laplace,
    "cauchy": stats.cauchy,
    "chisquare": stats.chi2,
    "exponential": lambda scale: stats.expon(scale=scale),
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "rayleigh": lambda scale: stats.rayleigh(scale=scale),
    "log-normal": lambda centre, width: stats.lognorm(width, scale=math.exp(centre)),
    "log-laplace": lambda centre, width: stats.loglaplace(1 / width, scale=math.exp(centre)),
}


@dataclass(frozen=True)
class ParameterRow:
    """All on the linear scale. `family` and `numbers` are those of version 2; NaN is no value."""

    name: str
    estimate: bool
    nominal: float
    lower: float
    upper: float
    family: str
    numbers: Sequence[float] = ()
    log_scaled: bool = False

    def prior(self) -> Any:
        """An entry of a `Space`: the distribution, cut off at the bounds."""
        lower, upper = self.lower, self.upper
        if math.isnan(lower) or math.isnan(upper):
            raise InputError("it has no bounds")
        if self.family in ("uniform", "log-uniform"):
            if self.numbers:
                lower, upper = max(lower, self.numbers[0]), min(upper, self.numbers[1])
            if not -math.inf < lower < upper < math.inf:
                raise InputError(f"a flat prior needs a finite range, not [{lower:g}, {upper:g}]")
            if self.family == "uniform":
                return lower, upper
            if lower <= 0:
                raise InputError("a logarithmic scale needs a lower bound above zero")
            return LogFlat(lower, upper)
        try:
            base = marginal_of(self.name, _FAMILIES[self.family](*self.numbers))
        except (TypeError, ArithmeticError) as error:
            raise InputError(f"{list(self.numbers)} give no {self.family} prior") from error
        if lower <= base.lower and upper >= base.upper:
            return base
        return Truncated(base, lower, upper, self.log_scaled or self.family.startswith("log"))


@dataclass(frozen=True)
class Tables:
    network: Network
    parameters: list[ParameterRow]
    measurements: list[Measurement]
    data: list[float]

    def estimating(self, patterns: Sequence[str]) -> "Tables":
        """With the parameters estimated whose names match any of `patterns`."""
        names, freed = [row.name for row in self.parameters], set[str]()
        for pattern in patterns:
            if not (matches := {name for name in names if fnmatchcase(name, pattern)}):
                raise InputError(unknown_name("parameter", pattern, names))
            freed |= matches
        rows = [replace(r, estimate=r.estimate or r.name in freed) for r in self.parameters]
        return replace(self, parameters=rows)
