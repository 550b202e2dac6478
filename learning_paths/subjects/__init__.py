"""Common subjects and their prerequisites, and which of them each course is about. A model wrote the text files."""
