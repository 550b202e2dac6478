"""The rankers that an evaluation compares. Each takes a text and gives rows, best first."""

from collections.abc import Callable, Sequence
from itertools import islice

from msgspec.structs import replace

from course_ranking.pipeline import Pipeline
from course_ranking.request import MAX_TEXT, Request
from feedback_loop.reference import reference_stack
from feedback_loop.stock_search import stock_index
from indexer.progress import Progress
from search_core.bundle import Bundle
from search_core.course import course_text
from search_core.home import Home

System = Callable[[str], Sequence[int]]

#: As deep as the deepest measure, which is recall at 100.
DEPTH = 100
#: The weights that make up each stage.
_STAGES = {
    "words": ("words", "coverage"),
    "coverage": ("coverage",),
    "substance": ("substance",),
    "meaning": ("meaning", "title_meaning", "neighbours"),
    "title signal": ("title_words", "title_meaning"),
    "neighbours": ("neighbours",),
    "spelling": ("spelling",),
    "preferences": ("preferences",),
    "keywords": ("phrases", "keywords"),
    "entities": ("entities",),
    "topics": ("topic", "cluster"),
    "graph expansion": ("graph_expansion",),
    "word expansion": ("word_expansion",),
    "expansion": ("graph_expansion", "word_expansion"),
    "rerank": ("rerank",),
    "prior": ("popularity", "rating", "availability"),
}


def product_system(pipeline: Pipeline) -> dict[str, System]:
    return {"moocsearch": _ranker(pipeline)}


def ablation_systems(pipeline: Pipeline) -> dict[str, System]:
    return {
        f"without {stage}": _ranker(pipeline.with_ranking(replace(pipeline.ranking, **dict.fromkeys(weights, 0.0))))
        for stage, weights in _STAGES.items()
        if stage != "rerank" or pipeline.relevance
    }


def baseline_systems(bundle: Bundle, home: Home, progress: Progress) -> dict[str, System]:
    courses = list(bundle.courses)
    texts = [course_text(course) for course in courses]
    lowered = [text.lower() for text in texts]
    stock = stock_index(courses)

    def substring(text: str) -> list[int]:
        wanted = text.lower()
        return list(islice((row for row, held in enumerate(lowered) if wanted in held), DEPTH))

    return {
        "substring": substring,
        "stock search": lambda text: stock.search(text, DEPTH),
        "reference stack": reference_stack(texts, home.path / "cache", progress).search,
    }


def _ranker(pipeline: Pipeline) -> System:
    # Grades are given to runs, so runs stay apart.
    return lambda text: pipeline.rank(Request(text[:MAX_TEXT], group=False)).results.rows[:DEPTH].tolist()
