"""Typed text to a structured query: spelling, preferences, operators, entity linking and expansion."""
