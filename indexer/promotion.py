"""Changes which bundle serves, with a cluster's alias kept in step."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from es_plugin.cluster.generations import Generations
from es_plugin.opening import open_engine, urls_of
from search_core.bundle import Bundle
from search_core.disk import naming_full_disk
from search_core.errors import BundleError, BusyError, MoocsearchError, NotFoundError
from search_core.home import Home, State, day_of, hour_of, new_version
from search_core.manifest import Manifest, Placement, is_sealed, read_manifest
from search_core.settings import Engine, History, Settings, load_settings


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


def promote(home: Home, settings: Settings, version: str, earlier: Sequence[str]) -> State:
    """Serves a new bundle, and keeps as many of the `earlier` ones, the latest first, as the settings ask."""
    whole = [other for other in earlier if is_sealed(home.bundle_folder(other))]
    state = State.of(retained([version, *whole], settings.history))
    _switch(home, settings.engine, state)
    return state


def retained(versions: Sequence[str], history: History) -> list[str]:
    """A count alone would not do, since a proxy that follows a busy site may promote a bundle every minute."""
    kept = set(versions[: history.latest])
    for count, period_of in ((history.hourly, hour_of), (history.daily, day_of)):
        last_of_period: dict[str, str] = {}
        for version in versions:
            last_of_period.setdefault(period_of(version), version)
        kept.update(last_of_period[period] for period in sorted(last_of_period, reverse=True)[:count])
    return [version for version in versions if version in kept]


def _switch(home: Home, engine: Engine, state: State) -> None:
    """Opens all that a server would open first. A failure leaves the state and the alias as they were."""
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


def roll_back(home: Home, to: str | None = None, *, expected: str | None = None) -> State:
    """Serves a kept bundle, or else the previous one. The one that it replaces becomes the previous one.

    A rollback that names the bundle it `expected` to be current can be repeated, and never leaves any other.
    """
    with home.changing() as state:
        if state.previous is None:
            raise BundleError("There is no earlier bundle to go back to. Mend the source and run `moocsearch index`.")
        if to == state.current or (to is None and expected == state.previous):
            return state
        if expected not in (None, state.current):
            raise BusyError(f"The current bundle is now {state.current}, so nothing was changed. Look at it first.")
        if (version := to or state.previous) not in state.versions:
            raise NotFoundError(f"No bundle {version[:100]!r} is kept. Choose one that `moocsearch status` lists.")
        state = State.of(list(dict.fromkeys([version, *state.versions])))
        _switch(home, load_settings(home).engine, state)
    return state


def kept_manifests(home: Home) -> list[Manifest]:
    """Of the current bundle and those that a rollback can name, less any that is damaged."""
    manifests = []
    for version in served_versions(home):
        with suppress(BundleError):
            manifests.append(read_manifest(home.bundle_folder(version)))
    return manifests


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
    """The current bundle and the earlier ones, or none where the state is missing or damaged."""
    try:
        return home.state().versions
    except BundleError:
        return ()


def placements(home: Home) -> dict[str, Placement]:
    return {manifest.version: manifest.cluster for manifest in kept_manifests(home) if manifest.cluster}


def _point_alias(home: Home, engine: Engine, placement: Placement | None) -> None:
    if placement:
        Generations(urls_of(placement, engine), engine, home.owner()).point_alias(placement)
