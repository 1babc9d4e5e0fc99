"""What one observation says about a model: best fit, evidence, posterior and checks."""
