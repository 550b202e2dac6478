"""Copies the exported models into a new bundle, and keeps those that a refresh has tuned."""

import shutil
from pathlib import Path

from indexer.progress import Progress
from search_core.bundle import Bundle, model_folder
from search_core.inference.card import Kind, is_tuned_by_site, read_card, tuned_weights
from search_core.inference.store import exported_for
from search_core.settings import Models


def install_model(kind: Kind, models: Models, previous: Bundle | None, folder: Path, progress: Progress) -> None:
    target, earlier = model_folder(folder, kind), previous and model_folder(previous.folder, kind)
    if not earlier or not is_tuned_by_site(earlier) or (card := read_card(earlier)).name != models.name_of(kind):
        if source := exported_for(kind, models, progress.say):
            shutil.copytree(source, target)
    elif models.precision in ("auto", card.precision.partition("+")[0]):
        shutil.copytree(earlier, target)
    else:
        from search_core.inference.export import export  # imports torch

        export(card.name, kind, models.precision, target, tuned_weights(earlier), card.revision)
