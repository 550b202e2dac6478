import json

import pytest

from indexer.sources import read_sources
from indexer.sources.limits import MAX_CHARACTERS, MAX_COLUMNS, MAX_DOCUMENT_BYTES, MAX_NESTING
from search_core.errors import SourceError


def nested(levels):
    return '{"text":' * levels + '"x"' + "}" * levels


def only_skipped(reading):
    assert [course.title for course in reading.courses] == ["A"]
    (problem,) = reading.reports[0].skipped
    return f"{problem.where}: {problem.reason}"


@pytest.fixture
def read_beside_a_lesson(tmp_path):
    def read(name, text):
        (tmp_path / "A.txt").write_text("Fine.")
        (tmp_path / name).write_text(text)
        return read_sources([tmp_path])

    return read


@pytest.mark.parametrize("levels", [MAX_NESTING, 900, 20_000])
@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.jsonl", '{"title": "B", "text": DEEP}\n{"title": "A"}'),
        ("a.json", '[{"title": "A", "text": "[[ \\" {"}, {"title": "B", "text": DEEP}]'),
        ("a.json", '{"results": [{"title": "B", "other": DEEP}, {"title": "A"}]}'),
        ("a.tsv", "title\ttext\nA\tx\nB\tDEEP"),
    ],
)
def test_a_deep_row_is_skipped(read, name, layout, levels):
    assert "levels deep" in only_skipped(read(layout.replace("DEEP", nested(levels)), name))


@pytest.mark.parametrize("cell", ["[" * 300 + "'x'" + "]" * 300, "[" + "(" * 150 + "1" + ",)" * 150 + "]"])
def test_a_deep_python_literal_is_skipped(read, cell):
    assert "levels deep" in only_skipped(read([{"title": "A"}, {"title": "B", "skills": cell}]))


@pytest.mark.parametrize("column", ["text", "skills", "price", "other"])
def test_nesting_up_to_the_limit_is_read(read, column):
    deep = nested(MAX_NESTING - 1)
    assert len(read([{"title": "A", column: deep}, {"title": "B", column: json.loads(deep)}]).courses) == 2


@pytest.mark.parametrize("levels", [MAX_NESTING, 900])
@pytest.mark.parametrize("layout", ["---\ntags: DEEP\n---\nx", "+++\ntags = DEEP\n+++\nx"])
def test_deep_front_matter_is_skipped(read_beside_a_lesson, layout, levels):
    text = layout.replace("DEEP", "[" * levels + "]" * levels)
    assert only_skipped(read_beside_a_lesson("b.md", text)).startswith("b.md: nested more than")


def test_front_matter_that_aliases_multiply_is_skipped(read_beside_a_lesson):
    aliases = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(12))
    text = f"---\nk0: &k0 {'word ' * 50}\n{aliases}---\nx"
    assert "characters" in only_skipped(read_beside_a_lesson("b.md", text))


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.csv", "title,text,notes\nA,x,y\nB,HALF,HALF"),
        ("a.jsonl", '{"title": "A"}\n{"title": "B", "text": ["HALF", {"text": "HALF"}]}'),
    ],
)
def test_all_of_a_row_s_text_counts(read, name, layout):
    text = layout.replace("HALF", "word " * (MAX_CHARACTERS // 10 + 1))
    assert "2,000,000 characters" in only_skipped(read(text, name))


@pytest.mark.parametrize("name", ["b.md", "b.txt", "b.html"])
def test_a_long_document_is_skipped(read_beside_a_lesson, name):
    assert "characters" in only_skipped(read_beside_a_lesson(name, "word " * (MAX_CHARACTERS // 5 + 1)))


def test_a_huge_file_is_not_opened(read_beside_a_lesson):
    assert "20 MB" in only_skipped(read_beside_a_lesson("b.txt", " " * (MAX_DOCUMENT_BYTES + 1)))


@pytest.mark.parametrize(
    ("name", "layout"), [("a.md", "Bees ![](URI)"), ("a.tsv", 'title\ttext\nA\tBees <img src="URI">')]
)
def test_an_embedded_picture_is_no_text(read, name, layout):
    text = layout.replace("URI", "data:image/png;base64," + "A" * MAX_CHARACTERS)
    assert read(text, name).courses[0].description == "Bees"


def wide(count, prefix="c"):
    return {"title": "B"} | {f"{prefix}{n}": "x" for n in range(count - 1)}


def as_csv(row):
    return f"{','.join(row)}\n{','.join(row.values())}\n"


def test_too_many_columns_are_refused(read):
    assert len(read(as_csv(wide(MAX_COLUMNS))).reports[0].kept) == MAX_COLUMNS - 1
    for content in as_csv(wide(MAX_COLUMNS + 1)), [wide(600, "a"), wide(600, "b")]:
        with pytest.raises(SourceError, match="1,000 columns"):
            read(content)
    assert "1,000 columns" in only_skipped(read([{"title": "A"}, wide(MAX_COLUMNS + 1)]))


def test_a_sheet_s_empty_columns_do_not_count(read):
    assert read(f"title,text{',' * 16_382}\nA,x{',' * 16_382}\n").courses[0].description == "x"
