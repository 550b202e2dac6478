"""The protocol of Meilisearch. It cannot add ids to a text search, so the proxy merges its results with ours."""
