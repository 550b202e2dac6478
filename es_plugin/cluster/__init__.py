"""OpenSearch and Elasticsearch, over plain HTTP: no official client speaks to all of their versions."""
