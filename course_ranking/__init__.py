"""A structured query to ranked courses: candidates, then raw features, then a scorer."""
