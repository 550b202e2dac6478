"""All that knows a search engine."""
