"""Cheap stand-ins for a costly model, fitted to its calls."""
