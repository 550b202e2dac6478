"""The folder of a bundle in the making, and the clearing away of bundles and indices that are not kept."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from es_plugin.cluster.generations import Generations
from promotion.history import placements, served_versions
from search_core.disk import naming_full_disk
from search_core.errors import BundleError, MoocsearchError
from search_core.home import Home, new_version
from search_core.manifest import Placement, is_sealed, read_manifest
from search_core.settings import Engine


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
