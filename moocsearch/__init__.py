"""Course search: `index` a catalogue, then `Search` it."""

from moocsearch.library import Search, index, keys, refresh
from search_core.errors import MoocsearchError

__all__ = ["MoocsearchError", "Search", "index", "keys", "refresh"]
