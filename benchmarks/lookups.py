"""How often a course comes first when it is asked for by a fact: its title, its code, its teacher or its provider."""

import argparse
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.served import learner_queries
from course_ranking.pipeline import Pipeline
from course_ranking.request import Request
from search_core.analysis import STOP_WORDS, code_key, fold, words
from search_core.course import Course
from search_core.home import Home
from search_core.settings import load_settings
from search_service.live import LiveSearcher

#: A text, a test for a right course, and how many of the first results may hold it.
Lookup = tuple[str, Callable[[Course], bool], int]


def titles(courses: list[Course], chance: random.Random) -> Iterator[Lookup]:
    for course in courses:
        typed, key = chance.choice([str, str.lower, str.upper])(course.title), code_key(course.title)
        yield typed, lambda found, key=key: code_key(found.title) == key, 1


def codes(courses: list[Course], chance: random.Random) -> Iterator[Lookup]:
    for course in courses:
        if stem := re.fullmatch(r"(\D*\d+(?:\.\d+)?)\D.*", course.code):
            typed = chance.choice([stem[1], stem[1].lower(), stem[1].replace(" ", "").lower()])
            yield typed, lambda found, stem=stem[1]: bool(re.match(rf"{re.escape(stem)}(?!\d)", found.code)), 1


def people(courses: list[Course], chance: random.Random) -> Iterator[Lookup]:
    for name in dict.fromkeys(name for course in courses for name in course.instructors):
        typed = chance.choice(["{}", "{}", "courses taught by {}"]).format(chance.choice([name, name.lower()]))
        yield typed, lambda found, name=name: fold(name) in map(fold, found.instructors), 1


def providers(courses: list[Course], chance: random.Random) -> Iterator[Lookup]:
    """A provider's name with the rarest word of one of its titles. Any of its courses with that word is right."""
    counts = Counter(fold(word) for course in courses for word in set(words(course.title)))
    for course in {course.org: course for course in courses if course.org}.values():
        subjects = [word for word in map(fold, words(course.title)) if word.isalpha() and word not in STOP_WORDS]
        if subjects := [word for word in subjects if len(word) > 3]:
            word, name = min(subjects, key=counts.__getitem__), chance.choice(course.org)
            typed = chance.choice([f"{name} {word}", f"{word} {name}", f"{word} from {name}"])
            yield typed, lambda found, own=course, word=word: found.org == own.org and word in fold(found.title), 3


def cases(pipeline: Pipeline, file: Path, catalogue: str) -> None:
    passed, every = Counter[str](), Counter[str]()
    for case in map(json.loads, file.read_text("utf-8").splitlines()):
        if case["catalogue"] == catalogue:
            asked = case["params"]
            request = Request(asked["q"], filters=tuple(asked.get("filter", ())), sort=asked.get("sort", ""))
            ids = [pipeline.bundle.columns.ids[row] for row in pipeline.rank(request).results.rows[:10]]
            is_right = "first" not in case or ids[:1] == [case["first"]]
            is_right &= set(case.get("within", ())) <= set(ids) and set(case.get("absent", ())).isdisjoint(ids)
            every[case["kind"]] += 1
            passed[case["kind"]] += is_right
            if not is_right:
                print(f"  failed: {asked} gave {ids[:3]}")
    print(f"{catalogue} cases: {passed.total()} of {every.total()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True, help="a home with a real catalogue")
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", nargs=2, metavar=("FILE", "CATALOGUE"), help="run these cases instead")
    parser.add_argument("--data", type=Path, help="a folder that holds queries/, to time the rewriter")
    arguments = parser.parse_args()
    home = Home.locate(arguments.home)
    pipeline = LiveSearcher(home, load_settings(home), warm=True).current().pipeline
    if arguments.cases:
        cases(pipeline, Path(arguments.cases[0]), arguments.cases[1])
        return

    chance, courses = random.Random(arguments.seed), list(pipeline.bundle.courses)
    chance.shuffle(courses)
    for draw in (titles, codes, people, providers):
        lookups, right = list(draw(courses, chance))[: arguments.draws], 0
        for text, is_right, depth in lookups:
            found = [pipeline.bundle.courses[row] for row in pipeline.rank(Request(text)).results.rows[:depth]]
            right += (is_found := any(map(is_right, found)))
            if not is_found:
                print(f"  missed: {text!r} gave {[(one.code, one.title[:40]) for one in found[:1]]}")
        print(f"{draw.__name__}: {right} of {len(lookups)}", flush=True)

    if arguments.data:
        shares = []
        for text in learner_queries(arguments.data):
            started = time.perf_counter()
            pipeline.rewriter.rewrite(text, pipeline.ranking, [])
            rewritten = time.perf_counter()
            pipeline.rank(Request(text))
            shares.append((rewritten - started, time.perf_counter() - rewritten))
        rewriting, searching = np.median(shares, axis=0) * 1000
        print(f"Rewriting takes a median of {rewriting:.2f} ms in a search of {searching:.2f} ms")


if __name__ == "__main__":
    main()
