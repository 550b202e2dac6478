"""The bundles that a home keeps, so that a rollback can name one."""

from collections.abc import Sequence
from contextlib import suppress

from search_core.errors import BundleError
from search_core.home import Home, day_of, hour_of
from search_core.manifest import Manifest, Placement, read_manifest
from search_core.settings import History


def retained(versions: Sequence[str], history: History) -> list[str]:
    """A count alone would not do, since a proxy that follows a busy site may promote a bundle every minute."""
    kept = set(versions[: history.latest])
    for count, period_of in ((history.hourly, hour_of), (history.daily, day_of)):
        last_of_period: dict[str, str] = {}
        for version in versions:
            last_of_period.setdefault(period_of(version), version)
        kept.update(last_of_period[period] for period in sorted(last_of_period, reverse=True)[:count])
    return [version for version in versions if version in kept]


def served_versions(home: Home) -> tuple[str, ...]:
    """The current bundle and the earlier ones, or none where the state is missing or damaged."""
    try:
        return home.state().versions
    except BundleError:
        return ()


def is_early(home: Home, version: str) -> bool:
    """Such a bundle is not kept, so that no rollback leads to words alone."""
    try:
        return bool(read_manifest(home.bundle_folder(version)).pending)
    except BundleError:
        return False


def placements(home: Home) -> dict[str, Placement]:
    return {manifest.version: manifest.cluster for manifest in kept_manifests(home) if manifest.cluster}


def kept_manifests(home: Home) -> list[Manifest]:
    """Of the current bundle and those that a rollback can name, less any that is damaged."""
    manifests = []
    for version in served_versions(home):
        with suppress(BundleError):
            manifests.append(read_manifest(home.bundle_folder(version)))
    return manifests
