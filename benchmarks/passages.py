"""How often a hit's passage is the right one, in lecture captions with simulated timings, and what showing hits costs.

The captions have no timings, so they are cut into cues of 6 to 12 words, at 150 words a minute. The paraphrased
questions are model-written, each for one sentence, before any result was seen. Half were held out from tuning.
"""

import argparse
import csv
import json
import random
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import moocsearch
from course_ranking.request import Request
from search_core.home import Home
from search_core.settings import load_settings
from search_service.hits import page_of_hits
from search_service.live import LiveSearcher
from search_service.reply import Passage
from search_service.searcher import Searcher

QUESTIONS = Path(__file__).with_name("paraphrased_questions.tsv")
SUBJECTS, LESSONS_EACH = ("DSA", "Eco", "Psy"), 40
SECONDS_A_WORD = 0.4
#: A learner who starts this many seconds early still hears the sentence soon.
PATIENCE = 30
#: The characters of the opening that a result shows.
OPENING = 220


@dataclass(frozen=True)
class Lecture:
    text: str
    #: Of each cue.
    offsets: list[int]
    seconds: list[float]

    @classmethod
    def timed(cls, text: str, chance: random.Random) -> "Lecture":
        words, offsets, seconds, at, offset = text.split(), [], [], 0, 0
        while cue := words[at : at + chance.randint(6, 12)]:
            offsets.append(offset)
            seconds.append(round(at * SECONDS_A_WORD, 3))
            at, offset = at + len(cue), offset + len(" ".join(cue)) + 1
        return cls(" ".join(words), offsets, seconds)

    def second_at(self, offset: int) -> float:
        return self.seconds[bisect_right(self.offsets, offset) - 1]

    def record(self, lesson_id: str) -> dict[str, object]:
        """Its title gives nothing away."""
        cues = zip(self.seconds, self.offsets, [*self.offsets[1:], None], strict=True)
        segments = [{"start": second, "text": self.text[start:end].strip()} for second, start, end in cues]
        return {"id": lesson_id, "title": "Lecture", "url": f"https://example.org/{lesson_id}", "transcript": segments}


@dataclass(frozen=True)
class Question:
    text: str
    lesson: str
    #: Of the sentence that answers it.
    start: int
    end: int


def read_lectures(folder: Path) -> dict[str, Lecture]:
    chance, lectures = random.Random(0), {}
    for subject in SUBJECTS:
        lines = (folder / f"EN-{subject}.captions.txt").read_text().splitlines()
        for number in range(0, len(lines), len(lines) // LESSONS_EACH)[:LESSONS_EACH]:
            lectures[f"{subject}-{number}"] = Lecture.timed(lines[number], chance)
    return lectures


def paraphrased(half: str) -> list[Question]:
    with QUESTIONS.open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["half"] == half]
    return [Question(r["question"], f"{r['subject']}-{r['lesson']}", int(r["start"]), int(r["end"])) for r in rows]


def quoted(lectures: dict[str, Lecture], seed: int) -> Iterator[tuple[str, list[Question]]]:
    """Ten words from a random place in each lecture: in quotes, bare, and with one word lost and one changed."""
    chance, exact, near = random.Random(seed), [], []
    for lesson, lecture in lectures.items():
        words = lecture.text.split()
        at = chance.randrange(len(words) - 10)
        start, taken = len(" ".join([*words[:at], ""])), words[at : at + 10]
        end, taken = start + len(" ".join(taken)), [word.replace('"', "").lstrip("-") for word in taken]
        exact.append(Question(" ".join(taken), lesson, start, end))
        del taken[chance.randrange(1, 10)]
        taken[chance.randrange(1, 9)] = chance.choice(("really", "thing", "basically", "one"))
        near.append(Question(" ".join(taken), lesson, start, end))
    yield "In quotes", [Question(f'"{one.text}"', one.lesson, one.start, one.end) for one in exact]
    yield "Quoted, bare", exact
    yield "Nearly quoted", near


def judge(passage: Passage, question: Question, lecture: Lecture) -> tuple[bool, bool, bool]:
    """Whether it shows the middle of the sentence, starts within `PATIENCE` before that, and has its very cue."""
    middle, start = (question.start + question.end) // 2, passage.start or 0
    return (
        passage.offset <= middle < passage.offset + len(passage.text),
        lecture.second_at(question.start) - PATIENCE <= start <= lecture.second_at(middle),
        start == lecture.second_at(question.start),
    )


def report(name: str, questions: Sequence[Question], lectures: dict[str, Lecture], searcher: Searcher) -> None:
    """A question whose lesson is not found counts as wrong."""
    first, found, ours, openings, lengths = [], [], [], [], []
    for question in questions:
        lecture, hits = lectures[question.lesson], searcher.search(Request(question.text, 100, facets=())).hits
        passage = next((hit.passage for hit in hits if hit.id == question.lesson), None)
        first.append(bool(hits) and hits[0].id == question.lesson)
        found.append(passage is not None)
        ours.append(judge(passage, question, lecture) if passage else (False,) * 3)
        openings.append(judge(Passage(lecture.text[:OPENING], 0), question, lecture))
        lengths += [len(passage.text)] if passage else []

    def shares(verdicts: Sequence[tuple[bool, ...]]) -> str:
        return "shown {:.0%}, in time {:.0%}, very cue {:.0%}".format(*map(mean, zip(*verdicts, strict=True)))

    print(f"{name} ({len(questions)}): lesson found {mean(found):.0%}, first {mean(first):.0%}")
    print(f"  passage of {mean(lengths):.0f} characters: {shares(ours)}\n  the opening: {shares(openings)}")


def presenting(searcher: Searcher, texts: Sequence[str]) -> float:
    """The median processor milliseconds for a page of ten hits."""
    times = []
    for request in map(Request, [*texts, *texts]):
        ranked, started = searcher.pipeline.rank(request), time.thread_time()
        if len(page_of_hits(ranked, slice(request.size), searcher.view)) == request.size:
            times.append(time.thread_time() - started)
    return 1000 * median(times)


def opened(path: Path) -> Searcher:
    return LiveSearcher(home := Home.locate(path), load_settings(home)).current()


def indexed(lectures: dict[str, Lecture], home: Path) -> Searcher:
    if not (source := home / "lectures.jsonl").exists():
        home.mkdir(parents=True, exist_ok=True)
        source.write_text("\n".join(json.dumps(lecture.record(name)) for name, lecture in lectures.items()))
        (home / "moocsearch.toml").write_text('[models]\nmultilingual = ""\n')
        moocsearch.index(source, home=home)
    return opened(home)


def hours(lectures: dict[str, Lecture]) -> dict[str, Lecture]:
    """The same captions as twelve simulated lectures of an hour."""
    words, size = " ".join(one.text for one in lectures.values()).split(), round(3600 / SECONDS_A_WORD)
    return {str(n): Lecture.timed(" ".join(words[n * size :][:size]), random.Random(n)) for n in range(12)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds concepts/ and courses/")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the lectures' homes, which are reused")
    parser.add_argument("--home", type=Path, help="a home of the courses; with it, presenting is timed too")
    parser.add_argument("--tuning", action="store_true", help="ask only the questions that may be tuned on")
    arguments = parser.parse_args()
    captions = read_lectures(arguments.data / "concepts/thukg_mooc")
    short = indexed(captions, arguments.work / "lectures")
    asked = dict(quoted(captions, 0 if arguments.tuning else 2)) | {"Paraphrased, tuning": paraphrased("tuning")}
    if not arguments.tuning:
        asked["Paraphrased, held out"] = paraphrased("held out")
    for kind, own in asked.items():
        report(kind, own, captions, short)
    if arguments.home:
        queries = [json.loads(line)["text"] for line in (arguments.data / "courses/queries.jsonl").open()]
        print(f"Ten hits of ordinary courses: {presenting(opened(arguments.home), queries):.2f} ms")
        texts = [question.text for question in paraphrased("tuning")]
        print(f"Ten hits of lectures: {presenting(short, texts):.2f} ms")
        print(f"Ten hits of an hour: {presenting(indexed(hours(captions), arguments.work / 'hours'), texts):.2f} ms")
