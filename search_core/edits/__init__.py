"""Changed courses, which lie over the served bundle until an index run takes them in."""
