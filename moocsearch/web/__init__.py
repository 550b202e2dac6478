"""The JSON API and the learners' pages."""
