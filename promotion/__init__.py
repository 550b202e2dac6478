"""Which bundle a home serves: the check before a promotion, the history that is kept, and rollback."""
