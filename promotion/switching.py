"""Changes which bundle serves, with a cluster's alias kept in step."""

from collections.abc import Sequence
from contextlib import suppress

from es_plugin.cluster.generations import Generations
from es_plugin.opening import urls_of
from promotion.history import is_early, placements, retained, served_versions
from promotion.runs import recording
from promotion.smoke_check import check_serves
from search_core.bundle import Bundle
from search_core.errors import BundleError, BusyError, MoocsearchError, SettingsError
from search_core.experiment import read_experiments
from search_core.home import Home, State
from search_core.manifest import Placement, is_sealed
from search_core.settings import Engine, Settings, load_settings


def promote(home: Home, settings: Settings, version: str, earlier: Sequence[str]) -> State:
    """Serves a new bundle, and keeps as many of the `earlier` ones, the latest first, as the settings ask."""
    whole = [other for other in earlier if is_sealed(home.bundle_folder(other)) and not is_early(home, other)]
    state = State.of(retained([version, *whole], settings.history))
    _switch(home, settings, state)
    return state


def keep_as_candidate(home: Home, settings: Settings, version: str) -> None:
    """Keeps a new bundle without serving it, for an experiment to try."""
    check_serves(Bundle(home.bundle_folder(version)), home, settings)
    home.promote(State.of([*home.state().versions, version]))


def _candidates(home: Home) -> set[str]:
    """The new bundles that experiments have tried and not adopted, and that no rollback should lead to unasked."""
    with suppress(SettingsError):
        tried = (one for one in read_experiments(home) if one.state != "adopted")
        return {one.change.bundle for one in tried if one.change.bundle and one.change.bundle > one.incumbent}
    return set()


def _switch(home: Home, settings: Settings, state: State) -> None:
    """A failure leaves the state and the alias as they were."""
    bundle, engine = Bundle(home.bundle_folder(state.current)), settings.engine
    check_serves(bundle, home, settings)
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

    A rollback that names the bundle it `expected` to be current never leaves any other.
    """
    with home.changing() as state:
        served = [version for version in state.versions[1:] if version not in _candidates(home)]
        if not (version := to or next(iter(served), None)):
            raise BundleError("There is no earlier bundle to go back to. Mend the source and run `moocsearch index`.")
        if version == state.current:
            return state
        if expected not in (None, state.current):
            raise BusyError(f"The current bundle is now {state.current}, so nothing was changed. Look at it first.")
        state.require(version)
        state = State.of(list(dict.fromkeys([version, *state.versions])))
        with recording(home, "rollback"):
            _switch(home, load_settings(home), state)
    return state


def step_back(home: Home, expected: str) -> State:
    """Goes from the `expected` bundle to an older one, and so never forward. Asked again, it changes nothing more."""
    state = home.state()
    if expected == state.previous and expected > state.current:
        return state
    if expected == state.current and state.older is None:
        raise BusyError("No older bundle is kept. Mend the source and run `moocsearch index`.")
    return roll_back(home, state.older, expected=expected)


def _point_alias(home: Home, engine: Engine, placement: Placement | None) -> None:
    if placement:
        Generations(urls_of(placement, engine), engine, home.owner()).point_alias(placement)
