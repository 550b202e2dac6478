"""Queries and the grades given to their results, read from the usual files of test collections."""

import csv
import json
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path

from search_core.errors import SourceError

_ID_COLUMNS = ("_id", "id", "query_id", "query-id", "qid")


@dataclass(frozen=True)
class Judgements:
    #: Only queries that have grades.
    queries: dict[str, str]
    grades: dict[str, dict[str, int]]

    def check_against(self, course_ids: Container[str]) -> None:
        if not any(course in course_ids for graded in self.grades.values() for course in graded):
            raise SourceError("No judged course is in this home. Index the catalogue that the grades were given for.")


def read_judgements(queries_file: Path, qrels_file: Path, field: str = "text") -> Judgements:
    texts, grades = read_queries(queries_file, field), _read_grades(qrels_file)
    queries = {key: text for key, text in texts.items() if key in grades}
    if not queries:
        raise SourceError(
            f"No query in {queries_file} has both a {field!r} and grades in {qrels_file}. Check the ids and --field."
        )
    return Judgements(queries, {key: grades[key] for key in queries})


def read_queries(path: Path, field: str = "text") -> dict[str, str]:
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        records = [_json_record(path, number, line) for number, line in _lines(path)]
    else:
        rows = [cells for _, cells in _rows(path, spaced=False)]
        named = bool(rows) and rows[0][0].lower() in _ID_COLUMNS
        header = [{"query": "text"}.get(n.lower(), n.lower()) for n in rows.pop(0)] if named else ["id", "text"]
        records = [dict(zip(header, row, strict=False)) for row in rows]
    return {
        str(key): str(record[field])
        for record in records
        if (key := next((record[name] for name in _ID_COLUMNS if name in record), None)) is not None
        if record.get(field)
    }


def _read_grades(path: Path) -> dict[str, dict[str, int]]:
    grades: dict[str, dict[str, int]] = {}
    for position, (number, cells) in enumerate(_rows(path, spaced=True)):
        try:
            query, course, grade = [cells[0], *cells[2:]] if len(cells) == 4 else cells  # TREC has a spare column
            whole = float(grade)
            if not whole.is_integer():
                raise ValueError
            grades.setdefault(query, {})[course] = max(0, int(whole))
        except ValueError:
            if position or cells[-1][:1].isdigit():  # else it is a header
                raise SourceError(f"{path}, line {number}: write a query id, a course id and a whole grade.") from None
    return grades


def _json_record(path: Path, number: int, line: str) -> dict[str, object]:
    try:
        return dict(json.loads(line).items())
    except (ValueError, AttributeError):
        raise SourceError(f'{path}, line {number}: write one object, such as {{"_id": "1", "text": "art"}}.') from None


def _rows(path: Path, *, spaced: bool) -> Iterator[tuple[int, list[str]]]:
    lines = _lines(path)
    separator = next((mark for mark in "\t;," if lines and mark in lines[0][1]), " " if spaced else "\t")
    for number, line in lines:
        cells = [cell.strip() for cell in next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True))]
        if any(cells):
            yield number, cells


def _lines(path: Path) -> list[tuple[int, str]]:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise SourceError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
