"""What each document explains and assumes, which to take first, and the shortest way to a goal."""
