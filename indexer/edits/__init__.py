"""Changes single courses between index runs, and takes those changes into the next run."""
