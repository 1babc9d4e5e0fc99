"""Noise families: each file here is one `kind`."""
