"""Measuring how good the results are."""
