"""Copies the exported models into a new bundle, and keeps those that a refresh has tuned."""

import shutil
from pathlib import Path

from indexer.progress import Progress
from search_core.bundle import Bundle, model_folder
from search_core.inference.card import Kind, is_tuned_by_site, read_card, tuned_weights
from search_core.inference.store import exported_for
from search_core.settings import Models


def install_model(kind: Kind, models: Models, previous: Bundle | None, folder: Path, progress: Progress) -> None:
    """The embedder is installed before the query encoder."""
    target, earlier = model_folder(folder, kind), previous and model_folder(previous.folder, kind)
    if not (previous and earlier and is_tuned_by_site(earlier) and _still_fits(kind, models, previous, folder)):
        if source := exported_for(kind, models, progress.say):
            shutil.copytree(source, target)
        return
    card = read_card(earlier)
    if models.precision in ("auto", card.precision.partition("+")[0]):
        shutil.copytree(earlier, target)
    else:
        from search_core.inference.export import export  # imports torch

        export(card.name, kind, models.precision, target, tuned_weights(earlier), card.revision)


def _still_fits(kind: Kind, models: Models, previous: Bundle, folder: Path) -> bool:
    """A query encoder is of use only with the vectors of the weights that it was trained on."""
    if kind != "query-encoder":
        return read_card(model_folder(previous.folder, kind)).name == models.name_of(kind)
    old, new = previous.manifest.embedder, read_card(model_folder(folder, "embedder"))
    return old.identity == new.identity or bool(old.revision and old.revision == new.revision)
