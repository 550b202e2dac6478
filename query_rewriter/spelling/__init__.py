"""Spelling correction by a noisy channel: a language model times an error model."""
