"""Changes what a home's bundles have learned, and leaves their courses as they are."""

import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from concept_rl.concepts import Concepts
from concept_rl.expander import Expander
from indexer.calibration import calibrate
from indexer.progress import Progress
from promotion.drafting import drafting
from promotion.switching import keep_as_candidate, promote
from search_core.bundle import Bundle, installed_card, model_folder
from search_core.home import Home
from search_core.inference.card import ADAPTED_KINDS, Kind, is_tuned_by_site
from search_core.inference.store import exported_for
from search_core.learned import Learned
from search_core.manifest import FORMAT, seal
from search_core.settings import Settings


def revise(
    home: Home,
    settings: Settings,
    bundle: Bundle,
    learned: Learned,
    models: Mapping[Kind, Path | None],
    progress: Progress | None = None,
    *,
    serve: bool = True,
) -> str:
    """The caller holds the home's lock. `models` are exports that replace the bundle's. A cluster's index is shared."""
    with drafting(home, settings.engine) as folder:
        shutil.copytree(bundle.folder, folder)
        learned.write(folder)
        _expand_again(bundle, learned, folder, progress or Progress())
        manifest = replace(
            bundle.manifest, format=FORMAT, version=folder.name, created=datetime.now(UTC).replace(microsecond=0)
        )
        for kind, export in models.items():
            shutil.rmtree(model_folder(folder, kind), ignore_errors=True)
            if export:
                shutil.copytree(export, model_folder(folder, kind))
        if models:
            manifest = replace(
                manifest,
                query_encoder=installed_card(folder, "query-encoder"),
                cross_encoder=installed_card(folder, "cross-encoder"),
                calibration=calibrate(bundle.vectors, folder),
            )
        seal(manifest, folder)
        if serve:
            promote(home, settings, folder.name, home.state().versions)
        else:
            keep_as_candidate(home, settings, folder.name)
    return folder.name


def forget(home: Home, settings: Settings) -> str:
    """Promotes the served bundle without all that refreshes taught it."""
    with home.changing():
        bundle = Bundle.current(home)
        manifest = bundle.manifest
        manifest.require("meaning")
        # The bundle's own models, though the settings may name others for the next index run.
        names = {
            "embedder": manifest.embedder.name,
            "cross_encoder": manifest.cross_encoder and manifest.cross_encoder.name,
        }
        models = replace(settings.models, **names)
        stock = {
            kind: exported_for(kind, models)
            for kind in ADAPTED_KINDS
            if is_tuned_by_site(model_folder(bundle.folder, kind))
        }
        return revise(home, settings, bundle, Learned(), stock)


def _expand_again(bundle: Bundle, learned: Learned, folder: Path, progress: Progress) -> None:
    ids, votes = bundle.columns.ids, bundle.learned.votes
    is_same_policy = learned.policy is bundle.learned.policy or not (learned.policy or bundle.learned.policy)
    if is_same_policy and learned.votes == votes:
        return
    old = Concepts.read(bundle.folder)

    def earlier(row: int) -> dict[int, float] | None:
        return old.expanded(row) if is_same_policy and votes.get(ids[row]) == learned.votes.get(ids[row]) else None

    track = partial(progress.over, "Expanding concepts")
    Expander.stored(bundle).expand_all(ids, learned, earlier, track).write(folder)
