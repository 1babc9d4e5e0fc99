"""Log-Laplace noise: errors that multiply, with outliers."""

from priorsmith.models.noise.laplace import StandardLaplace
from priorsmith.models.noise.lognormal import LogNormal


class LogLaplace(LogNormal):
    """log x has Laplace noise of scale `sigma` about log y, in logarithms to `base`."""

    law = StandardLaplace()
