"""What every other package builds on: settings, errors, courses, text analysis, bundles and inference."""

from search_core import threads as threads  # it must come before NumPy, scikit-learn and torch
