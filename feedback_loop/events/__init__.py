"""Searches and learners' actions: taking them in, keeping them, and joining them."""
