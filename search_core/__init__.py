"""What every other package builds on: settings, errors, courses, text analysis, bundles and inference."""
