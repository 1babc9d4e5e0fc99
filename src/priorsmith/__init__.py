"""Optimal priors, model selection and simulation-based inference."""

__version__ = "0.1.0"
