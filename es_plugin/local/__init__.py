"""Real OpenSearch, Elasticsearch and Meilisearch servers on loopback, for trying things out and for tests."""
