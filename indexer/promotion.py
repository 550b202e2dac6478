"""Changes which bundle serves, with a cluster's alias kept in step."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from es_plugin.cluster.generations import Generations
from es_plugin.opening import open_engine, urls_of
from search_core.bundle import Bundle
from search_core.disk import naming_full_disk
from search_core.errors import BundleError, BusyError, MoocsearchError
from search_core.home import Home, State, new_version
from search_core.manifest import Placement, is_sealed, read_manifest
from search_core.settings import Engine, load_settings


@contextmanager
def drafting(home: Home, engine: Engine, say: Callable[[str], None] = lambda _: None) -> Iterator[Path]:
    """The folder for a new bundle. Afterwards, every bundle and index that does not serve is gone."""
    for version in set(home.versions()) - set(served_versions(home)):
        if not is_sealed(home.bundle_folder(version)):
            shutil.rmtree(home.bundle_folder(version), ignore_errors=True)
    earlier, folder = placements(home), home.bundle_folder(new_version())
    try:
        with naming_full_disk(home.path):
            yield folder
    finally:
        if folder.name not in served_versions(home):
            shutil.rmtree(folder, ignore_errors=True)
        _prune(home, engine, earlier, say)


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


def roll_back(home: Home, expected: str | None = None) -> State:
    """Swaps the current and previous bundles, so a second rollback undoes the first.

    One that names the bundle it `expected` to be current can be repeated, and never leaves any other.
    """
    with home.changing() as state:
        if state.previous is None:
            raise BundleError("There is no earlier bundle to go back to. Mend the source and run `moocsearch index`.")
        if expected == state.previous:
            return state
        if expected not in (None, state.current):
            raise BusyError(f"The current bundle is now {state.current}, so nothing was changed. Look at it first.")
        swapped = State(state.previous, state.current)
        promote(home, load_settings(home).engine, swapped)
    return swapped


def _prune(home: Home, engine: Engine, earlier: dict[str, Placement], say: Callable[[str], None]) -> None:
    """Deletes the indices whose bundles are gone. One that stays does no harm, so a failure is only reported."""
    try:
        manifests = [read_manifest(home.bundle_folder(version)) for version in home.versions()]
    except BundleError:  # a running server may still use the index that this manifest named
        return
    # A refreshed bundle shares the index of the one that it came from.
    kept = {manifest.cluster.index for manifest in manifests if manifest.cluster}
    dropped = {placement for placement in earlier.values() if placement.index not in kept}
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
        Generations(urls_of(placement, engine), engine, home.owner()).point_alias(placement)
