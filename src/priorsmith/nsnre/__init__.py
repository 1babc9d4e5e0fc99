"""Rounds of simulation, ratio estimation and nested sampling."""
