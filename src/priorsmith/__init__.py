"""Optimal priors, model selection and simulation-based inference."""
