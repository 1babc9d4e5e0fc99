"""Parameter spaces, weighted points, errors and seeds."""
