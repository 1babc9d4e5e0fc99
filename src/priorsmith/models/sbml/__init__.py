"""Models whose equations are in an SBML file. These need the extra `petab`."""
