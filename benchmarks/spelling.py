"""How many misspelt queries are restored and how many correct ones are changed, beside SymSpell."""

import argparse
import json
import random
import re
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
from symspellpy import SymSpell, Verbosity

from benchmarks.served import learner_queries
from query_rewriter.query_rules import QueryRules
from query_rewriter.rewriter import Rewriter
from search_core.analysis import WORD, fold
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.settings import Ranking
from search_core.suggestions import suggestion_key
from search_core.view import CatalogueView
from search_core.vocabulary import Vocabulary

ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
KEYBOARDS = {
    "French": ("azertyuiop", "qsdfghjklm", "wxcvbn"),
    "Spanish": ("qwertyuiop", "asdfghjklñ", "zxcvbnm"),
    "Russian": ("йцукенгшщзхъ", "фывапролджэ", "ячсмитьбю"),
}
#: Correctly spelt queries that a model wrote without sight of the catalogue: a language, a tab, and queries.
CLEAN = Path(__file__).with_name("foreign_queries.tsv")
PHRASES = 600
#: Real names of products and people, and rare subjects, listed by a model and shuffled.
UNFAMILIAR = Path(__file__).with_name("unfamiliar_words.txt")


def mistyped(word: str, chance: random.Random, rows: tuple[str, ...] = ROWS) -> str | None:
    """A letter is dropped, doubled, swapped with the next, or replaced by the key beside it or beside its bare form."""
    at = chance.randrange(1, len(word) - 1)
    letter = fold(word[at])[0]
    if (row := next((row for row in rows if letter in row), None)) is None:
        return None
    beside = chance.choice([key for key in row if abs(row.index(key) - row.index(letter)) == 1])
    middle = chance.choice(["", word[at] * 2, beside, None])
    if middle is None:
        return word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    return word[:at] + middle + word[at + 1 :]


def misspelt(texts: list[str], spoil: Callable[[str, random.Random], str | None], seed: int) -> list[tuple[str, str]]:
    """Each text with one word spoilt, where `spoil` can do that to any."""
    chance, pairs = random.Random(seed), []
    for text in map(str.lower, texts):
        words = text.split()
        choices = [(at, spoil(w, chance)) for at, w in enumerate(words) if len(w) > 3 and w.isalpha()]
        if choices := [(at, wrong) for at, wrong in choices if wrong and wrong != words[at]]:
            at, wrong = chance.choice(choices)
            pairs.append((" ".join([*words[:at], wrong, *words[at + 1 :]]), text))
    return pairs


def run_together(texts: list[str], seed: int) -> list[tuple[str, str]]:
    """Each text with the space between two words left out."""
    chance, pairs = random.Random(seed), []
    for text in map(str.lower, texts):
        if spaces := [found.end() - 1 for found in re.finditer(r"[a-z] (?=[a-z])", text)]:
            at = chance.choice(spaces)
            pairs.append((text[:at] + text[at + 1 :], text))
    return pairs


def unfamiliar(vocabulary: Vocabulary) -> list[str]:
    """Queries for the words that the catalogue lacks. Constants are chosen on the list's first half, so not those."""
    words = UNFAMILIAR.read_text("utf-8").split()
    lacked = [word for word in words[len(words) // 2 :] if not vocabulary.count(word)]
    return [text for word in lacked for text in (word, f"learn {word}", f"{word} for beginners")]


def title_phrases(bundle: Bundle, language: str, seed: int) -> list[str]:
    """Runs of one to four words of titles in the language. The first and last have four letters or more."""
    chance, phrases = random.Random(seed), set()
    for title in sorted({course.title.lower() for course in bundle.courses if course.language == language}):
        parts = [part.split() for part in re.split(r"[^\w\s'’-]|\d|\s-\s", title)]
        runs = [part[at : at + size] for part in parts for size in range(1, 5) for at in range(len(part) - size + 1)]
        whole = [run for run in runs if min(len(run[0]), len(run[-1])) > 3]
        phrases.update(" ".join(run) for run in chance.sample(whole, min(3, len(whole))))
    return chance.sample(sorted(phrases), min(PHRASES, len(phrases)))


def clean_queries() -> dict[str, list[str]]:
    lines = (line.split("\t") for line in CLEAN.read_text("utf-8").splitlines())
    return {language: queries for language, *queries in lines}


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
    bundle = Bundle.current(Home.locate(arguments.home))
    view = CatalogueView(bundle, np.ones(len(bundle.courses), np.bool_), private_columns=())
    rewriter, ranking = Rewriter(view, QueryRules(())), Ranking()
    spellers = {
        "moocsearch": lambda text: rewriter.rewrite(text, ranking, []).corrected or text,
        "SymSpell": symspell(bundle.vocabulary),
    }
    learners = learner_queries(arguments.data)
    # Learners make errors of their own. Only the queries that both spellers leave alone are spoilt.
    clean = [
        text for text in learners if all(suggestion_key(f(text)) == suggestion_key(text) for f in spellers.values())
    ]
    judged = map(json.loads, (arguments.data / "courses/queries.jsonl").read_text("utf-8").splitlines())
    sets = {
        "judged queries": [(query["misspelt"], query["text"]) for query in judged if query.get("misspelt")],
        "simulated typing errors": misspelt(clean, mistyped, arguments.seed),
        "simulated missing spaces": run_together(clean, arguments.seed),
        "Wikipedia's misspellings": misspelt(
            clean, human(arguments.data / "queries/misspellings_wikipedia.tsv"), arguments.seed
        ),
        "Birkbeck misspellings": misspelt(
            clean, human(arguments.data / "queries/misspellings_birkbeck.tsv"), arguments.seed
        ),
    }
    phrases = {language: title_phrases(bundle, language, arguments.seed) for language in KEYBOARDS}
    for language, texts in phrases.items():
        spoil = partial(mistyped, rows=KEYBOARDS[language])
        sets[f"simulated slips in {language}"] = misspelt(texts, spoil, arguments.seed)
    as_typed = {
        "learner queries, some of which are misspelt": learners,
        "queries for unfamiliar words": unfamiliar(bundle.vocabulary),
        **{f"phrases of titles in {language}": texts for language, texts in phrases.items()},
        **{f"clean queries in {language}": texts for language, texts in clean_queries().items()},
    }
    for name, correct in spellers.items():
        for label, pairs in sets.items():
            started = time.perf_counter()
            restored = sum(suggestion_key(correct(wrong)) == suggestion_key(right) for wrong, right in pairs)
            each = (time.perf_counter() - started) / len(pairs) * 1000
            print(f"{name}, {label}: {restored} of {len(pairs)} restored ({restored / len(pairs):.1%}), {each:.2f} ms")
        for label, texts in as_typed.items():
            changed = [text for text in texts if suggestion_key(correct(text)) != suggestion_key(text)]
            print(f"{name} changes {len(changed)} of {len(texts)} {label}:")
            for text in changed:
                print(f"  {text} -> {correct(text)}")


if __name__ == "__main__":
    main()
