"""The knowledge base: built in, mined from the catalogue, and read from an operator's sources."""
