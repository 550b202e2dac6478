"""Serving the previous bundle again."""

from search_core.bundle import Bundle
from search_core.errors import BundleError
from search_core.home import Home, State


def roll_back(home: Home) -> State:
    """Swaps the current and previous bundles, so a second rollback undoes the first."""
    home.state()  # a home that was never indexed is not created by the lock
    with home.writing():
        state = home.state()
        if state.previous is None:
            raise BundleError("There is no earlier bundle to go back to. Mend the source and run `moocsearch index`.")
        Bundle(home.bundle_folder(state.previous))
        swapped = State(state.previous, state.current)
        home.promote(swapped)
    return swapped
