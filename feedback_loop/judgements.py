"""Queries and the grades given to their results, read from the usual files of test collections."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feedback_loop.grades import read_grades
from indexer.sources.cells import raw_text
from indexer.sources.delimited import split_rows
from indexer.sources.grid import HEAD, Line
from indexer.sources.markup import tidy
from indexer.sources.names import fold
from indexer.sources.report import Diagnostics
from search_core.course import whole_id
from search_core.errors import SettingsError, SourceError
from search_core.events import query_key
from search_core.home import Home

# Folded names of columns, best first.
_ID = ("id", "queryid", "qid")
_TEXT = ("text", "query", "querytext")
_QUERY = ("queryid", "qid", "topicid", "query", "topic")
_COURSE = ("corpusid", "courseid", "docid", "documentid", "docno", "course", "document", "doc", "id")
_GRADE = ("grade", "score", "relevance", "rel", "judgement", "judgment", "label", "rating")


@dataclass(frozen=True)
class Judgements:
    #: Only queries that have grades.
    queries: dict[str, str]
    grades: dict[str, dict[str, int]]

    def only(self, keys: Iterable[str]) -> "Judgements":
        queries = {key: self.queries[key] for key in keys}
        return Judgements(queries, {key: self.grades[key] for key in queries})

    def check_against(self, course_ids: Container[str]) -> None:
        if not any(course in course_ids for graded in self.grades.values() for course in graded):
            example = next((course for graded in self.grades.values() for course in graded), "")
            raise SourceError(
                f"No judged course is in this home; the first is {example!r}. "
                "Index the catalogue that the grades were given for, and write its ids as it does."
            )


def read_given(queries_file: Path | None, qrels_file: Path | None, field: str = "text") -> Judgements | None:
    if queries_file and qrels_file:
        return read_judgements(queries_file, qrels_file, field)
    if queries_file or qrels_file:
        raise SettingsError("Judged queries need both their texts and their grades. Give --queries and --qrels.")
    return None


def read_judgements(queries_file: Path, qrels_file: Path, field: str = "text") -> Judgements:
    texts, grades = read_queries(queries_file, field), _read_grades(qrels_file)
    queries = {key: text for key, text in texts.items() if key in grades}
    if not queries:
        raise SourceError(
            f"No query in {queries_file} has both a {field!r} and grades in {qrels_file}. Check the ids and --field."
        )
    return Judgements(queries, {key: grades[key] for key in queries})


def with_grades(judgements: Judgements | None, home: Home, course_ids: Container[str]) -> Judgements | None:
    """The playground's grades join the others, and overrule them for the same text and course.

    Those of courses that have left the catalogue are passed over, and so is a query that then has no relevant course.
    """
    queries, grades = (dict(judgements.queries), dict(judgements.grades)) if judgements else ({}, {})
    names = {query_key(text): name for name, text in queries.items()}
    for text, graded in read_grades(home).items():
        name = names.get(query_key(text), f"playground:{text}")
        merged = grades.get(name, {}) | {course: grade for course, grade in graded.items() if course in course_ids}
        if name in queries or any(merged.values()):
            queries[name], grades[name] = queries.get(name, text), merged
    return Judgements(queries, grades) if queries else None


def read_queries(path: Path, field: str = "text") -> dict[str, str]:
    """A query that lacks the field is left out."""
    names = _TEXT if fold(field) == "text" else (fold(field),)
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    queries: dict[str, str] = {}
    for place, cells in _json_queries(path, names) if is_json else _table_queries(path, names):
        key, text = ("" if cell is None else " ".join(tidy(raw_text(cell)).split()) for cell in cells)
        if text and not key:
            raise SourceError(f"{path}, {place}: the query has no id. Give it one, named id.")
        if text and queries.setdefault(whole_id(key), text) != text:
            raise SourceError(f"{path}, {place}: an earlier query has the id {key!r}. Give each its own.")
    return queries


def _json_queries(path: Path, names: Sequence[str]) -> Iterator[Line]:
    for place, item in _json_items(_text(path)):
        if not isinstance(item, dict):
            raise SourceError(f'{path}, {place}: write one object, such as {{"_id": "1", "text": "art"}}.')
        record = {fold(name): value for name, value in item.items()}
        yield place, [next((record[name] for name in wanted if name in record), None) for wanted in (_ID, names)]


def _json_items(text: str) -> Iterator[tuple[str, Any]]:
    document = _json(text)
    if isinstance(document, dict):
        document = document.get("queries", [document])
    if isinstance(document, list):
        return ((f"item {number}", item) for number, item in enumerate(document, 1))
    return ((f"line {number}", _json(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _table_queries(path: Path, names: Sequence[str]) -> list[Line]:
    rows = _rows(path)
    if (named := _under_header(path, rows, (_ID, names))) is not None:
        return named
    if names != _TEXT:
        return []
    for place, cells in rows:
        if len(cells) != 2:
            raise SourceError(
                f"{path}, {place}: write an id and a query, in quotes if it holds the separator. "
                "Other columns need a header that names id and text."
            )
    return rows


def _read_grades(path: Path) -> dict[str, dict[str, int]]:
    rows = _rows(path)
    named = _under_header(path, rows, (_QUERY, _COURSE, _GRADE))
    grades: dict[str, dict[str, int]] = {}
    for place, cells in _by_position(path, rows) if named is None else named:
        if len(cells) != 3 or not all(cells) or (grade := _whole(cells[2])) is None:
            raise SourceError(f"{path}, {place}: write a query id, a course id and a whole grade.")
        grades.setdefault(whole_id(cells[0]), {})[cells[1]] = max(0, grade)
    return grades


def _by_position(path: Path, rows: list[Line]) -> list[Line]:
    """Grades with no header, or with one of unknown names. TREC's have a spare second column."""
    if rows and not re.search(r"\d", "".join(rows[0][1])):
        (place, header), *rows = rows
        if any(fold(name) in _GRADE for name in header[:-1]) or any(fold(name) in _QUERY for name in header[1:]):
            raise SourceError(f"{path}, {place}: name the columns query-id, course-id and grade.")
    return [(place, [cells[0], *cells[2:]] if len(cells) == 4 else cells) for place, cells in rows]


def _under_header(path: Path, rows: list[Line], wanted: Sequence[Sequence[str]]) -> list[Line] | None:
    """The wanted columns of the rows below the header that names them all, if there is one."""
    for start, (_, header) in enumerate(rows[:HEAD], 1):
        folded = list(map(fold, header))
        columns = [next((folded.index(name) for name in names if name in folded), -1) for names in wanted]
        if -1 in columns:
            continue
        body = [(place, cells) for place, cells in rows[start:] if cells != header]
        for place, cells in body:
            if len(cells) > len(header):
                raise SourceError(f"{path}, {place}: more cells than columns. Quote a cell that holds the separator.")
        return [(place, [cells[at] if at < len(cells) else "" for at in columns]) for place, cells in body]
    return None


def _whole(text: str) -> int | None:
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))).is_integer():
            return int(number)
    return None


def _rows(path: Path) -> list[Line]:
    lines = ["" if re.fullmatch(r"sep=.\s*", line) else line for line in _text(path).split("\n")]
    # A query may hold any separator, but its id holds none, so the first on most lines is the file's.
    firsts = Counter(found[0] if (found := re.search(r"[\t;,|]", line)) else " " for line in lines if line.strip())
    separator = max("\t;,| ", key=firsts.__getitem__)
    diagnostics = Diagnostics()
    rows: list[Line] = []
    for place, raw in split_rows(lines, separator, diagnostics):
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((place, cells))
    if problems := diagnostics.skipped + diagnostics.warnings:
        raise SourceError(f"{path}, {problems[0].where}: {problems[0].reason}.")
    return rows


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise SourceError(f"{path} is not UTF-8 text. Save it as UTF-8, or a workbook as CSV UTF-8.") from None
