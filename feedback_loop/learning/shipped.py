"""Trains what comes with moocsearch: the scorer's factors, and the adapters of the default models."""

import argparse
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from sklearn.metrics import ndcg_score

from course_ranking.pipeline import Pipeline
from course_ranking.scorer import FACTORS_FILE
from feedback_loop.judgements import Judgements, read_judgements
from feedback_loop.learning.examples import Example, graded_examples, has_one_vector
from feedback_loop.learning.query_encoder import train_query_encoder
from feedback_loop.learning.recipes import Recipe
from feedback_loop.learning.relevance import train_relevance
from feedback_loop.learning.tuning import CachingEmbedder, export_trainee, with_model
from feedback_loop.learning.weights import learn_factors
from indexer.progress import Progress
from search_core import adapters
from search_core.home import Home
from search_core.inference.device import choose_device
from search_core.inference.trainee import Trainee
from search_core.learned import Learned
from search_core.settings import load_settings
from search_service.live import LiveSearcher

_QUERY_RECIPE = Recipe(rate=1.5e-3, epochs=2, max_examples=100_000, anchor=0.2)
_RELEVANCE_RECIPE = Recipe(rate=5e-4, epochs=2, max_examples=11_000, rank=24)
#: For each query. The default weights were chosen on many kinds of text, and one catalogue should not undo that.
_CAUTION = 0.005
#: One query in so many trains no adapter.
_HELD_OUT = 10


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/train", description=__doc__)
    parser.add_argument(
        "part", choices=["ranking", "relevance"], help="the factors and the query encoder, or the cross-encoder"
    )
    parser.add_argument("--home", type=Path, required=True, help="a home indexed with models.adapters = false")
    parser.add_argument("--queries", type=Path, required=True, help="judged queries, as for `moocsearch evaluate`")
    parser.add_argument("--qrels", type=Path, required=True, help="their grades")
    parser.add_argument("--into", type=Path, help="a folder to write to, in place of the package")
    arguments = parser.parse_args()
    settings = load_settings(home := Home.locate(arguments.home))
    served = LiveSearcher(home, settings).current().pipeline
    if served.bundle.manifest.query_encoder or served.embedder is None:
        parser.error("Set models.adapters to false in that home, and index it again.")
    plain = replace(served.having(Learned()), embedder=CachingEmbedder(served.embedder.network), trained={})
    training, held_out = _split(read_judgements(arguments.queries, arguments.qrels))
    if len(held_out.queries) < _HELD_OUT:
        parser.error("There are too few judged queries. Give several hundred at least.")
    if arguments.into:
        arguments.into.mkdir(parents=True, exist_ok=True)
    examples, device = graded_examples(plain, training, Progress()), choose_device(settings.models.device)
    weighted = replace(plain, trained=learn_factors(examples, {}, _CAUTION * len(examples)))
    if arguments.part == "ranking":
        model, factors = _train_ranking(weighted, examples, held_out, device)
        path = arguments.into / FACTORS_FILE.name if arguments.into else FACTORS_FILE
        path.write_bytes(msgspec.json.format(msgspec.json.encode(factors)) + b"\n")
    elif card := plain.bundle.manifest.cross_encoder:
        model = train_relevance(examples, weighted, card, None, _RELEVANCE_RECIPE, device, Progress())
    else:
        parser.error("That home has no cross-encoder.")
    model.adapter.save((arguments.into or adapters.FOLDER) / adapters.adapter_name(model.card.name))


def _split(judgements: Judgements) -> tuple[Judgements, Judgements]:
    held = [key for key, text in judgements.queries.items() if zlib.crc32(text.encode()) % _HELD_OUT == 0]
    return judgements.only(sorted(judgements.queries.keys() - held)), judgements.only(held)


def _train_ranking(
    weighted: Pipeline, examples: list[Example], held_out: Judgements, device: str
) -> tuple[Trainee, dict[str, float]]:
    """The final factors come from the held-out queries, since on its own the encoder seems better than it is."""
    assert weighted.embedder
    usable = list(filter(has_one_vector, examples))
    model = train_query_encoder(usable, weighted, weighted.embedder, None, _QUERY_RECIPE, device, Progress())
    with tempfile.TemporaryDirectory() as scratch:
        tuned = with_model(weighted, export_trainee(model, "auto", Path(scratch) / "model"))
        before, unseen = (graded_examples(pipeline, held_out, Progress()) for pipeline in (weighted, tuned))
    print(f"On held-out grades, the adapter took nDCG@10 from {_ndcg(before):.3f} to {_ndcg(unseen):.3f}.")
    factors = learn_factors(unseen, weighted.trained, _CAUTION * len(unseen))
    del factors["multilingual_similarity"]  # too few of those queries have it
    return model, factors


def _ndcg(examples: list[Example]) -> float:
    return float(
        np.mean([ndcg_score([one.grades], [one.results.matches.scores[one.judged]], k=10) for one in examples])
    )


if __name__ == "__main__":
    main()
