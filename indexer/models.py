"""Copies the exported models into a new bundle, and keeps those that a refresh has tuned."""

import shutil
from pathlib import Path
from typing import get_args

from indexer.progress import Progress
from search_core.bundle import Bundle, model_folder
from search_core.inference.card import Kind, ModelCard, is_tuned_by_site, read_card, tuned_weights
from search_core.inference.store import exported, exported_for
from search_core.settings import Models


def install_model(kind: Kind, models: Models, previous: Bundle | None, folder: Path, progress: Progress) -> None:
    """The embedder is installed before the query encoder."""
    target, earlier = model_folder(folder, kind), previous and model_folder(previous.folder, kind)
    if not (previous and earlier and is_tuned_by_site(earlier) and _still_fits(kind, models, previous, folder)):
        if source := exported_for(kind, models, progress.say):
            shutil.copytree(source, target)
        return
    card = read_card(earlier)
    if _has_wanted_precision(card, models):
        shutil.copytree(earlier, target)
    else:
        from search_core.inference.export import export  # imports torch

        export(card.name, kind, models.precision, target, tuned_weights(earlier), card.revision)


def exported_identities(models: Models, progress: Progress) -> tuple[str, ...]:
    """Of every model that the settings ask for, without a site's tuning. Those that are missing are fetched."""
    folders = [exported_for(kind, models, progress.say) for kind in get_args(Kind)]
    if models.multilingual:
        folders.append(exported(models.multilingual, "embedder", models.precision, progress.say))
    return tuple(read_card(folder).identity for folder in folders if folder)


def has_same_vectors(old: ModelCard, new: ModelCard, models: Models) -> bool:
    """Two exports of the same weights agree well enough to be mixed, unless the operator names another precision."""
    return _has_same_weights(old, new) and _has_wanted_precision(old, models)


def _has_same_weights(old: ModelCard, new: ModelCard) -> bool:
    return old.identity == new.identity or bool(old.revision and old.revision == new.revision)


def _has_wanted_precision(card: ModelCard, models: Models) -> bool:
    return models.precision in ("auto", card.precision.partition("+")[0])


def _still_fits(kind: Kind, models: Models, previous: Bundle, folder: Path) -> bool:
    """A query encoder is of use only with the vectors of the weights that it was trained on."""
    if kind != "query-encoder":
        return read_card(model_folder(previous.folder, kind)).name == models.name_of(kind)
    return _has_same_weights(previous.manifest.embedder, read_card(model_folder(folder, "embedder")))
