"""How much of a list of core concepts is found in lecture captions, and whether expansions would help a search."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path

from keybert import KeyBERT

import moocsearch
from course_ranking.request import Request
from feedback_loop.evaluation import compare
from feedback_loop.judgements import read_judgements
from feedback_loop.reference import EMBEDDER
from feedback_loop.systems import DEPTH, product_system
from indexer.progress import Progress
from search_core.analysis import name_key
from search_core.home import Home
from search_core.settings import load_settings
from search_service.live import LiveSearcher


def core_concepts(folder: Path, home: Path) -> None:
    lectures = list(map(json.loads, (folder / "captions_algorithms_princeton.jsonl").read_text().splitlines()))
    core = [set(map(name_key, line.split("::;"))) for line in (folder / "CoreConcepts_DSA").read_text().splitlines()]
    spoken = f" {name_key(' '.join(one['text'] for one in lectures))} "
    present = [names for names in core if any(f" {name} " in spoken for name in names)]

    def report(method: str, labels: Iterable[str]) -> None:
        keys = set(map(name_key, labels))
        found = sum(not names.isdisjoint(keys) for names in present)
        print(f"{method}: {found} of the {len(present)} that are spoken, of {len(core)}, among {len(keys)} concepts")

    home.mkdir(parents=True, exist_ok=True)
    rows = ({"id": str(n), "title": one["title"], "description": one["text"]} for n, one in enumerate(lectures))
    (home / "source.jsonl").write_text("\n".join(map(json.dumps, rows)))
    moocsearch.index(home / "source.jsonl", home=home)
    search = moocsearch.Search(home)
    ours = [[one.label for one in search.concepts(str(n)).concepts] for n in range(len(lectures))]
    report("moocsearch", (label for own in ours for label in own))
    texts = [f"{one['title']}. {one['text']}" for one in lectures]
    theirs = KeyBERT(EMBEDDER).extract_keywords(texts, keyphrase_ngram_range=(1, 2), top_n=max(map(len, ours)))
    report(
        "KeyBERT, as many for each",
        (text for own, best in zip(ours, theirs, strict=True) for text, _ in best[: len(own)]),
    )


def as_query_expansion(folder: Path, home: Home) -> None:
    """Credits the courses that have the expansions of a query's first three results."""
    searcher = LiveSearcher(home, load_settings(home)).current()
    pipeline, concepts, keywords = searcher.pipeline, searcher.concepts, searcher.bundle.keywords

    def expanded(weight: float, text: str) -> list[int]:
        results = pipeline.rank(Request(text, group=False)).results
        scores = dict(zip(results.rows.tolist(), results.scores.tolist(), strict=True))
        for concept, score in (pair for row in list(scores)[:3] for pair in concepts.expanded(row).items()):
            if concepts.keywords[concept] >= 0:
                rows, credits, _ = keywords.courses(concepts.keywords[concept : concept + 1])
                for row, credit in zip(rows.tolist(), credits.tolist(), strict=True):
                    scores[row] = scores.get(row, 0) + weight * score * credit
        return sorted(scores, key=scores.__getitem__, reverse=True)[:DEPTH]

    systems = product_system(pipeline) | {f"weight {w}": lambda text, w=w: expanded(w, text) for w in (0.03, 0.1, 0.3)}
    judged = read_judgements(folder / "queries.jsonl", folder / "qrels/test.tsv")
    for result in compare(systems, judged, searcher.bundle.columns.ids, Progress()):
        print(f"{result.name}: nDCG@10 {result.ndcg:.3f}, recall at 100 {result.recall:.3f}, p {result.p}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds concepts/ and courses/")
    parser.add_argument("--home", type=Path, required=True, help="a home of those courses")
    arguments = parser.parse_args()
    as_query_expansion(arguments.data / "courses", Home.locate(arguments.home))
    core_concepts(arguments.data / "concepts/mooc_pan2017", arguments.home / "cache/captions")
