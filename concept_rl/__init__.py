"""Concept expansion: what is worth knowing beyond a course, improved from learners' votes."""
