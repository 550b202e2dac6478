"""Changes what a home's bundles have learned, and leaves their courses as they are."""

import shutil
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from concept_rl.concepts import Concepts
from concept_rl.expander import Expander
from indexer.calibration import rerank_spread
from indexer.progress import Progress
from promotion.drafting import drafting
from promotion.switching import promote
from search_core.bundle import Bundle, model_folder
from search_core.home import Home
from search_core.inference.card import tuned_weights
from search_core.inference.network import Network
from search_core.inference.store import exported
from search_core.learned import Learned
from search_core.manifest import FORMAT, seal
from search_core.settings import Settings


def revise(
    home: Home,
    settings: Settings,
    bundle: Bundle,
    learned: Learned,
    model: Path | None,
    progress: Progress | None = None,
) -> str:
    """The caller holds the home's lock. `model` is the export of another cross-encoder. A cluster's index is shared."""
    with drafting(home, settings.engine) as folder:
        shutil.copytree(bundle.folder, folder)
        learned.write(folder)
        _expand_again(bundle, learned, folder, progress or Progress())
        manifest = replace(
            bundle.manifest, format=FORMAT, version=folder.name, created=datetime.now(UTC).replace(microsecond=0)
        )
        if model:
            shutil.rmtree(own := model_folder(folder, "cross-encoder"))
            network = Network.load(shutil.copytree(model, own))
            calibration = replace(manifest.calibration, rerank_spread=rerank_spread(network))
            manifest = replace(manifest, cross_encoder=network.card, calibration=calibration)
        seal(manifest, folder)
        promote(home, settings, folder.name, home.state().versions)
    return folder.name


def forget(home: Home, settings: Settings) -> str:
    """Promotes the served bundle without all that refreshes taught it."""
    with home.changing():
        bundle, model = Bundle.current(home), None
        if (card := bundle.manifest.cross_encoder) and tuned_weights(model_folder(bundle.folder, card.kind)):
            model = exported(card.name, card.kind, settings.models.precision)
        return revise(home, settings, bundle, Learned(), model)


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
