"""From a study's settings to models and arrays."""
