"""Real OpenSearch and Elasticsearch servers on loopback, for trying things out and for tests."""
