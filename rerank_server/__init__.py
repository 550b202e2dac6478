"""The relevance model, in process and as a service."""
