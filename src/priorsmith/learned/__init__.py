"""Optimal priors, model choice and design from simulations or measurements alone."""
