"""What is wrong with a home, and how to mend it. Nothing here changes the home or a cluster."""
