"""A first index run, its first search, and a run with nothing changed, beside the plain libraries on 1,000 courses.

The home is left with the catalogue indexed.
"""

import argparse
import json
import random
import shutil
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.served import indexed
from course_ranking.request import Request
from indexer.models import exported_identities
from indexer.progress import Progress
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.settings import Settings, load_settings
from search_service.live import LiveSearcher

PLAIN_COURSES = 1000


def plain_rate(texts: list[str]) -> float:
    """Courses a second through sentence-transformers, BERTopic and KeyBERT, as their own examples call them."""
    from bertopic import BERTopic
    from keybert import KeyBERT
    from sentence_transformers import SentenceTransformer

    from feedback_loop.reference import EMBEDDER

    model = SentenceTransformer(EMBEDDER, device="cpu")
    started = time.perf_counter()
    BERTopic(embedding_model=model).fit(texts, model.encode(texts))
    KeyBERT(model).extract_keywords(texts, keyphrase_ngram_range=(1, 2))
    return len(texts) / (time.perf_counter() - started)


def first_search(home: Path, started: float, is_over: threading.Event) -> float:
    """Seconds until this process, which has its code loaded as a waiting server has, gets a hit."""
    while not Home(home).state_file.exists() and not is_over.wait(0.05):
        pass
    if not LiveSearcher(Home(home), Settings()).current().search(Request("introducton")).total:
        raise RuntimeError("the first search found nothing")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogue", type=Path, help="JSON Lines with a title and a description")
    parser.add_argument("--home", type=Path, required=True, help="a folder that does not exist yet")
    parser.add_argument("--precision", default="auto", help="of the models")
    parser.add_argument("--change", action="store_true", help="also index a copy of the home with 1%% changed")
    arguments = parser.parse_args()
    home, chance = arguments.home, random.Random(0)
    rows = [json.loads(line) for line in arguments.catalogue.open(encoding="utf-8")]
    home.mkdir(parents=True)
    Home(home).settings_file.write_text(f'[models]\nprecision = "{arguments.precision}"\n')
    exported_identities(load_settings(Home(home)).models, Progress())  # converting them is not measured

    with ThreadPoolExecutor(1) as pool:
        searching = pool.submit(first_search, home, time.perf_counter(), is_over := threading.Event())
        try:
            full, report = indexed(home, arguments.catalogue)
        finally:
            is_over.set()
    embedder = Bundle.current(Home(home)).manifest.embedder
    print(f"Full: {report}, {len(rows) / full:.1f} courses a second, with {embedder.label}")
    print(f"First search: after {searching.result():.1f} s, {searching.result() / full:.1%} of the full run")
    unchanged = indexed(home)[0]
    print(f"Unchanged: {unchanged:.1f} s, {unchanged / full:.1%} of the full run", flush=True)

    rate = plain_rate([f"{row['title']}. {row['description']}" for row in chance.sample(rows, PLAIN_COURSES)])
    print(f"Plain: {rate:.1f} courses a second. The full run is {len(rows) / full / rate:.1f} times as fast")

    if arguments.change:
        for row in chance.sample(rows, len(rows) // 100):
            row["description"] = f"{chance.choice(rows)['title']}. {row['description']}"
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(shutil.copytree(home, Path(folder) / "home"))
            (copy / "changed.jsonl").write_text("\n".join(map(json.dumps, rows)))
            changed, report = indexed(copy, copy / "changed.jsonl")
        print(f"1% changed: {report}, {changed / full:.1%} of the full run")


if __name__ == "__main__":
    main()
