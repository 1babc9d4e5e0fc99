"""Ratio estimators: the only importer of torch and swyft."""
