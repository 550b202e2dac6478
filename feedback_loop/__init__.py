"""What learners do: its events, what a refresh learns from them, analytics, and the evaluation of rankings."""
