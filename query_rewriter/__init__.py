"""From typed text to ranked courses."""
