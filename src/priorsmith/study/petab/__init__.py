"""PEtab problems and SBML files become models."""
