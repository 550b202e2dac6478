"""What an operator tries out by hand. None of it is logged."""
