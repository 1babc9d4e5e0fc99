"""The information of priors that have a density, at any precision."""
