"""Readers of the knowledge sources that an operator names."""
