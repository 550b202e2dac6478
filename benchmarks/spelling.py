"""How many misspelt queries are restored and how many learners' queries are changed, beside SymSpell."""

import argparse
import json
import random
import time
from collections import defaultdict
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from symspellpy import SymSpell, Verbosity

from benchmarks.served import learner_queries
from query_rewriter.live import LiveSearcher
from search_core.analysis import WORD
from search_core.home import Home
from search_core.settings import load_settings
from search_core.suggestions import suggestion_key
from search_core.vocabulary import Vocabulary

ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def slipped(word: str, chance: random.Random) -> str:
    at = chance.randrange(1, len(word) - 1)
    row = next(row for row in ROWS if word[at] in row)
    beside = chance.choice([key for key in row if abs(row.index(key) - row.index(word[at])) == 1])
    middle = chance.choice(["", word[at] * 2, beside, None])
    if middle is None:
        return word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    return word[:at] + middle + word[at + 1 :]


def misspelt(texts: list[str], spoil: Callable[[str, random.Random], str | None], seed: int) -> list[tuple[str, str]]:
    """Each text with one word spoilt, where `spoil` can do that to any."""
    chance, pairs = random.Random(seed), []
    for text in map(str.lower, texts):
        words = text.split()
        choices = [(at, spoil(w, chance)) for at, w in enumerate(words) if len(w) > 3 and w.isascii() and w.isalpha()]
        if choices := [(at, wrong) for at, wrong in choices if wrong and wrong != words[at]]:
            at, wrong = chance.choice(choices)
            pairs.append((" ".join([*words[:at], wrong, *words[at + 1 :]]), text))
    return pairs


def human(path: Path) -> Callable[[str, random.Random], str | None]:
    known = defaultdict(list)
    for line in path.read_text("utf-8").lower().splitlines()[1:]:
        wrong, right = line.split("\t")
        known[right].append(wrong)
    return lambda word, chance: chance.choice(known[word]) if word in known else None


def symspell(vocabulary: Vocabulary) -> Callable[[str], str]:
    """With its English dictionary and the catalogue's words."""
    speller = SymSpell()
    speller.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1, encoding="utf-8-sig")
    for word, count in zip(vocabulary.words, vocabulary.counts.tolist(), strict=True):
        if count > 1:
            speller.create_dictionary_entry(word, count * 100_000)

    def correct(word: str) -> str:
        return speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term if word.isalpha() else word

    return lambda text: WORD.sub(lambda found: correct(found[0]), text.lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds courses/ and queries/")
    parser.add_argument("--home", type=Path, required=True, help="a home with the courses indexed")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    home = Home.locate(arguments.home)
    pipeline = LiveSearcher(home, load_settings(home)).current().pipeline
    spellers = {
        "moocsearch": lambda text: pipeline.parts.rewriter.rewrite(text, pipeline.ranking, []).corrected or text,
        "SymSpell": symspell(pipeline.bundle.vocabulary),
    }
    learners = learner_queries(arguments.data)
    # Learners make slips of their own. Only the queries that both spellers leave alone are spoilt.
    clean = [
        text for text in learners if all(suggestion_key(f(text)) == suggestion_key(text) for f in spellers.values())
    ]
    judged = map(json.loads, (arguments.data / "courses/queries.jsonl").read_text("utf-8").splitlines())
    sets = {
        "judged queries": [(query["misspelt"], query["text"]) for query in judged if query.get("misspelt")],
        "simulated slips": misspelt(clean, slipped, arguments.seed),
        "Wikipedia's misspellings": misspelt(
            clean, human(arguments.data / "queries/misspellings_wikipedia.tsv"), arguments.seed
        ),
        "Birkbeck misspellings": misspelt(
            clean, human(arguments.data / "queries/misspellings_birkbeck.tsv"), arguments.seed
        ),
    }
    for name, correct in spellers.items():
        for label, pairs in sets.items():
            started = time.perf_counter()
            restored = sum(suggestion_key(correct(wrong)) == suggestion_key(right) for wrong, right in pairs)
            each = (time.perf_counter() - started) / len(pairs) * 1000
            print(f"{name}, {label}: {restored} of {len(pairs)} restored ({restored / len(pairs):.1%}), {each:.2f} ms")
        changed = [text for text in learners if suggestion_key(correct(text)) != suggestion_key(text)]
        print(f"{name} changes {len(changed)} of {len(learners)} learner queries. Read them for real slips:")
        for text in changed:
            print(f"  {text} -> {correct(text)}")


if __name__ == "__main__":
    main()
