"""What our servers share: the HTTP server, its limits, the shapes of errors, tokens and metrics."""
