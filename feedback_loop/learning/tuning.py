"""Puts a model with a new adapter into a pipeline: first on torch, and as its export once it has proved better."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from course_ranking.pipeline import Pipeline
from indexer.calibration import recalibrate
from rerank_server import relevance
from search_core.inference.card import TUNED_FILE
from search_core.inference.embedder import USUAL_QUERIES, Embedder
from search_core.inference.export import export
from search_core.inference.network import Network
from search_core.inference.runner import Runner
from search_core.inference.trainee import Trainee
from search_core.vectors import Vector


class CachingEmbedder(Embedder):
    """Every trial ranks the same texts again."""

    def __init__(self, network: Runner) -> None:
        super().__init__(network)
        self._embed = cache(super().query)

    def query(self, text: str) -> Vector:
        return self._embed(text)


def with_model(pipeline: Pipeline, model: Runner) -> Pipeline:
    if model.card.kind == "cross-encoder":
        return replace(pipeline, relevance=relevance.RelevanceModel(model, relevance.spread(model)))
    embedder = CachingEmbedder(model)
    bundle = pipeline.bundle.calibrated(recalibrate(pipeline.bundle, embedder))
    return replace(pipeline, embedder=embedder, view=pipeline.view.of_bundle(bundle))


def export_trainee(model: Trainee, precision: str, folder: Path) -> Network:
    card, adapter = model.card, folder.with_name(f"{folder.name}-{TUNED_FILE}")
    model.adapter.save(adapter)
    export(card.name, card.kind, precision, folder, adapter, card.revision)
    return Network.load(folder, usual=USUAL_QUERIES if card.kind == "query-encoder" else ())
