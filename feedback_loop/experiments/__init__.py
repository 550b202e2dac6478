"""Live comparisons of the served ranking with a challenger."""
