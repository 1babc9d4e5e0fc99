"""Priors that spread over the box: Jeffreys, NML and named densities."""
