"""The relevance model."""
