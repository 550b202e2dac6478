"""A full index run and one with 1% of the courses changed, beside the plain libraries on 1,000 courses."""

import argparse
import json
import random
import time
from pathlib import Path

from benchmarks.served import indexed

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogue", type=Path, help="JSON Lines with a title and a description")
    parser.add_argument("--home", type=Path, required=True, help="a folder that does not exist yet")
    arguments = parser.parse_args()
    home, chance = arguments.home, random.Random(0)
    rows = [json.loads(line) for line in arguments.catalogue.open(encoding="utf-8")]
    home.mkdir(parents=True)
    full, report = indexed(home, arguments.catalogue)
    print(f"Full: {report}, {len(rows) / full:.1f} courses a second", flush=True)

    for row in chance.sample(rows, len(rows) // 100):
        row["description"] = f"{chance.choice(rows)['title']}. {row['description']}"
    (home / "changed.jsonl").write_text("\n".join(map(json.dumps, rows)))
    changed, report = indexed(home, home / "changed.jsonl")
    print(f"1% changed: {report}, {changed / full:.1%} of the full run", flush=True)

    rate = plain_rate([f"{row['title']}. {row['description']}" for row in chance.sample(rows, PLAIN_COURSES)])
    print(f"Plain: {rate:.1f} courses a second. The full run is {len(rows) / full / rate:.1f} times as fast")


if __name__ == "__main__":
    main()
