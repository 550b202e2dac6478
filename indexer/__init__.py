"""From sources to a promoted bundle."""
