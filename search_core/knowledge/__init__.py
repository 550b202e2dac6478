"""The things that courses and queries name, and the linker that finds them."""
