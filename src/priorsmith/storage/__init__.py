"""Versioned files that load without unpickling."""
