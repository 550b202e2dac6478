"""Topics and clusters: fitted now and then, and assigned to every course in every run."""
