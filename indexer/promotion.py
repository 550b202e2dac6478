"""Changes which bundle serves, with a cluster's alias kept in step."""

from collections.abc import Callable
from contextlib import suppress

from es_plugin.cluster.generations import Generations
from es_plugin.opening import open_engine
from search_core.bundle import Bundle
from search_core.errors import BundleError, MoocsearchError
from search_core.home import Home, State
from search_core.manifest import Placement, read_manifest
from search_core.settings import Engine, load_settings


def promote(home: Home, engine: Engine, state: State) -> None:
    """Checks the bundle and its index first. A failure leaves the state and the alias as they were."""
    bundle = Bundle(home.bundle_folder(state.current))
    open_engine(bundle, engine)
    served = placements(home).get(next(iter(served_versions(home)), ""))
    try:
        _point_alias(home, engine, bundle.manifest.cluster)
        home.promote(state)
    except BaseException:
        if served_versions(home)[:1] != (state.current,):
            with suppress(MoocsearchError):
                _point_alias(home, engine, served)
        raise


def roll_back(home: Home) -> State:
    """Swaps the current and previous bundles, so a second rollback undoes the first."""
    home.state()  # a home that was never indexed is not created by the lock
    with home.writing():
        state = home.state()
        if state.previous is None:
            raise BundleError("There is no earlier bundle to go back to. Mend the source and run `moocsearch index`.")
        swapped = State(state.previous, state.current)
        promote(home, load_settings(home).engine, swapped)
    return swapped


def prune(home: Home, engine: Engine, earlier: dict[str, Placement], say: Callable[[str], None]) -> None:
    """Deletes the indices whose bundles are gone. One that stays does no harm, so a failure is only reported."""
    kept = served_versions(home)
    dropped = [placement for version, placement in earlier.items() if version not in kept]
    # The login at hand is for the cluster in the settings, and is shown to no other.
    for urls in [engine.urls] if engine.urls else {placement.urls for placement in dropped}:
        try:
            Generations(urls, engine, home.owner()).prune(kept)
        except MoocsearchError as error:
            say(f"Old indices were not deleted. {error}")
    for placement in dropped:
        if engine.urls and set(placement.urls).isdisjoint(engine.urls):
            say(f"The index {placement.index} at {placement.urls[0]} is no longer used. Delete it there.")


def served_versions(home: Home) -> tuple[str, ...]:
    """The current and the previous bundle, or none where the state is missing or damaged."""
    try:
        return home.state().versions
    except BundleError:
        return ()


def placements(home: Home) -> dict[str, Placement]:
    found = {}
    for version in served_versions(home):
        with suppress(BundleError):
            if placement := read_manifest(home.bundle_folder(version)).cluster:
                found[version] = placement
    return found


def _point_alias(home: Home, engine: Engine, placement: Placement | None) -> None:
    if placement:
        Generations(placement.urls, engine, home.owner()).point_alias(placement)
