"""What the logged searches and events tell an operator."""
