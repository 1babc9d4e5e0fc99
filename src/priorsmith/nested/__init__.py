"""Nested sampling on any batched log-likelihood."""
