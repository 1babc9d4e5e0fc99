"""Models, noise families and simulators."""
