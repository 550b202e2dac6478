"""A site's own index and requests: what holds its courses, and which clauses carry a learner's text."""
