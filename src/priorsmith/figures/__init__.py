"""Draws saved results and computes nothing."""
