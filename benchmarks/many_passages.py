"""What more passages, and a mask of visible courses, cost a search on a cluster, and how its results agree.

The passages are simulated. Each added one is a real one, moved by the difference between two passages of some other
real course. Nothing is embedded, and the courses' words stay as they are. Searches run in this process, uncached.
"""

import argparse
import copy
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import urllib3

from benchmarks.served import learner_queries, milliseconds, summary
from course_ranking.pipeline import Pipeline
from course_ranking.request import Request
from es_plugin.cluster.generations import Generations
from es_plugin.engine import Document
from es_plugin.local.builds import BUILDS
from es_plugin.local.node import Node
from es_plugin.opening import open_engine
from indexer.calibration import recalibrate
from indexer.detection import written_languages
from indexer.documents import analyse
from indexer.languages import language_code
from indexer.word_forms import stemming_languages
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.manifest import Placement
from search_core.rules import Rules
from search_core.settings import Engine, Search, load_settings
from search_core.vectors import Vectors, quantize, unit, write_vectors
from search_service.loading import load_bundle
from search_service.searcher import Searcher

BLOCK = 25


def write_multiplied(real: Vectors, times: int, courses: int, folder: Path) -> None:
    """The first `courses` courses get `times` their passages. A copy keeps its cosine to the catalogue's mean."""
    chance, passages = np.random.default_rng(0), unit(real.passages)
    axis = unit(passages.mean(axis=0))
    along = np.outer(passages @ axis, axis)
    rests = passages - along
    siblings = np.flatnonzero(real.owners[1:] == real.owners[:-1])
    versions = [real.passages]
    for _ in range(times - 1):
        pairs = chance.choice(siblings, len(passages))
        moved = unit(rests + rests[pairs] - rests[pairs + 1]) * np.linalg.norm(rests, axis=1, keepdims=True)
        versions.append(quantize(along + moved))
    kept = (real.owners < courses)[:, None] | (np.arange(times) == 0)
    starts = np.concatenate([[0], kept.sum(axis=1).cumsum()])[real.starts]
    folder.mkdir(parents=True, exist_ok=True)
    write_vectors(real.titles, np.stack(versions, axis=1)[kept], starts, folder)


def documents_of(bundle: Bundle) -> list[Document]:
    courses, stemmer = list(bundle.courses), bundle.manifest.stemmer
    languages = stemming_languages(written_languages(courses, language_code(stemmer)), stemmer)
    return analyse(courses, languages, bundle.analyzer, bundle.manifest.separate_fields)


def placed(bundle: Bundle, url: str, note: Path) -> Placement:
    """The bundle's index, which is written unless the note says that an earlier run did so."""
    if not note.exists():
        started, cluster = time.perf_counter(), Generations([url], Engine(urls=(url,)), note.stem)
        cluster.prune(kept=())
        placement = cluster.plan("simulated")
        cluster.write(placement, list(bundle.courses), documents_of(bundle), bundle.vectors, lambda _: None)
        note.write_bytes(msgspec.json.encode(placement))
        print(f"Wrote {len(bundle.vectors.passages):,} passages in {time.perf_counter() - started:.0f} s", flush=True)
    placement = msgspec.json.decode(note.read_bytes(), type=Placement)
    urllib3.request("GET", f"{url}/_cluster/health/{placement.index}?wait_for_status=yellow&timeout=120s", timeout=130)
    return msgspec.structs.replace(placement, urls=(url,))


def simulated(real: Pipeline, folder: Path) -> Pipeline:
    """On the embedded engine, with the folder's vectors and the thresholds that an index run would give them."""
    bundle = copy.copy(real.bundle)
    bundle.vectors = Vectors(folder)
    bundle = bundle.calibrated(recalibrate(bundle, real.embedder))
    return replace(real, view=real.view.of_bundle(bundle), engine=open_engine(bundle, Engine()))


def on_cluster(pipeline: Pipeline, placement: Placement) -> Pipeline:
    bundle = copy.copy(pipeline.bundle)
    bundle.manifest = msgspec.structs.replace(bundle.manifest, cluster=placement)
    return replace(pipeline, engine=open_engine(bundle, Engine(timeout=30)))


def agreement(ours: Pipeline, embedded: Pipeline, texts: list[str]) -> str:
    shared, totals = [], []
    for text in texts:
        found, expected = (one.rank(Request(text)).results.rows for one in (ours, embedded))
        if len(expected):
            shared.append(np.isin(expected[:10], found[:10]).mean())
            totals.append(len(found) / len(expected))
    return (
        f"{np.mean(shared):.1%} of the embedded engine's first ten, and {np.mean(totals):.1%} of its total "
        f"({np.percentile(totals, 5):.1%} at the 5th percentile, {min(totals):.1%} at least)"
    )


def timed(pipelines: dict[str, Pipeline], warm_up: list[str], texts: list[str]) -> None:
    """In turns, and each against the first."""
    searchers = {name: Searcher(one, None, None, Search(cache_hits=0)) for name, one in pipelines.items()}
    times = defaultdict(list)
    for start in range(0, len(warm_up) + len(texts), BLOCK):
        for name, searcher in searchers.items():
            block = (warm_up + texts)[start : start + BLOCK]
            times[name] += milliseconds(lambda text, searcher=searcher: searcher.search(Request(text)), block)
    first = next(iter(times.values()))[len(warm_up) :]
    for name, taken in times.items():
        taken = taken[len(warm_up) :]
        median, mean = np.median(taken) / np.median(first), np.mean(taken) / np.mean(first)
        print(f"  {name:<22}{summary(taken)}; {median:.2f} x the first's median, {mean:.2f} x its mean", flush=True)


@contextmanager
def running(build: str, folder: Path) -> Iterator[str]:
    node = Node(build, folder, heap="2g")
    with node.running():
        urllib3.request("GET", f"{node.url}/_cluster/health?wait_for_status=yellow&timeout=120s", timeout=130)
        yield node.url


@dataclass(frozen=True, eq=False)
class Drawn:
    """It stands in for a key's restriction."""

    visible: np.ndarray

    def allowed(self, bundle: object) -> np.ndarray:
        return self.visible


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds courses/ and queries/")
    parser.add_argument("--home", type=Path, required=True, help="with the courses on the embedded engine; not changed")
    parser.add_argument("--keep", type=Path, required=True, help="a folder for the indices, which later runs reuse")
    parser.add_argument("--build", choices=BUILDS, default="opensearch-3")
    parser.add_argument("--times", type=int, default=10, help="how many times its passages a course gets")
    parser.add_argument("--courses", type=int, help="only so many courses get them, for a quick trial")
    parser.add_argument("--visible", type=float, nargs="*", default=[], help="shares of the courses, to time masks")
    parser.add_argument("--queries", type=int, default=200, help="0 builds the indices and compares the results")
    arguments = parser.parse_args()
    texts = learner_queries(arguments.data)
    # A Java server takes a thousand searches or more to reach its steady speed.
    warm_up, texts = (texts[arguments.queries :] * 2)[: 4 * arguments.queries], texts[: arguments.queries]
    judged = [json.loads(line)["text"] for line in (arguments.data / "courses/queries.jsonl").read_text().splitlines()]
    home = Home.locate(arguments.home)
    settings = load_settings(home)
    loaded = load_bundle(home.bundle_folder(home.state().current), settings)
    real = loaded.pipeline(Rules(), settings, for_site=False)
    count, keep = len(real.bundle.courses), arguments.keep.resolve()

    embedded, clusters = {}, {}
    with running(arguments.build, keep / arguments.build) as url:
        for times, courses in ((1, count), (arguments.times, arguments.courses or count)):
            folder = keep / f"{times}x{courses}"
            if not folder.exists():
                write_multiplied(real.bundle.vectors, times, courses, folder)
            pipeline = simulated(real, folder)
            name = f"{len(pipeline.bundle.vectors.passages):,} passages"
            placement = placed(pipeline.bundle, url, keep / f"{arguments.build}-{folder.name}.json")
            embedded[name], clusters[name] = pipeline, on_cluster(pipeline, placement)
            print(f"{name}: {agreement(clusters[name], pipeline, judged)}", flush=True)
        for engine, pipelines in ((arguments.build, clusters), ("embedded", embedded)) if texts else ():
            print(engine)
            timed(pipelines, warm_up, texts)
            if arguments.visible:
                whole, draws = next(iter(pipelines.values())), np.random.default_rng(0).random(count)
                masked = {f"{share:.2%} visible": whole.restricted(Drawn(draws < share)) for share in arguments.visible}
                timed({"all visible": whole, **masked}, warm_up[: len(texts)], texts)


if __name__ == "__main__":
    main()
