"""A live catalogue that answers requests: reloading, facets, highlights, suggestions and caches."""
