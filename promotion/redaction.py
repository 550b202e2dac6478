"""Takes learners' texts out of a kept bundle. It needs no library that a serving install lacks."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from search_core.errors import BundleError
from search_core.learned import Learned
from search_core.manifest import overwrite, read_manifest

#: The tables of `Learned` that are keyed by what learners typed.
_TYPED = ("boosts", "popular", "links")


def redact(folder: Path, without_texts: Callable[[Learned], Learned]) -> bool:
    """The one change to a sealed bundle: a copy would leave the texts where a rollback finds them.

    The caller holds the home's lock. False if the bundle had nothing to lose.
    """
    try:
        read_manifest(folder)
        before = Learned.read(folder)
    except BundleError:  # it can never serve again, and must not keep the texts either
        for name in _TYPED:
            (folder / Learned.path(name, ".json")).unlink(missing_ok=True)
        return False
    after = without_texts(before)
    changed = [name for name in _TYPED if getattr(after, name) != getattr(before, name)]
    if changed:
        overwrite(folder, {Learned.path(name, ".json"): msgspec.json.encode(getattr(after, name)) for name in changed})
    return bool(changed)
