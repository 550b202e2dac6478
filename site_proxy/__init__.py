"""The engine protocol, between a site and its cluster. Whatever is not positively recognised passes through."""
