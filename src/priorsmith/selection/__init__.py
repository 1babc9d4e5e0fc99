"""Candidates and their scores: evidence, NML, BIC and information."""
