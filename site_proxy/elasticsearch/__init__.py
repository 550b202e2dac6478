"""The protocol of Elasticsearch and OpenSearch. Our ranking goes into the site's request, and the cluster runs it."""
