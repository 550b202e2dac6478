"""Spelling, chosen in context."""
