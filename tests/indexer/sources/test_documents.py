import pytest

from indexer.sources import read_sources
from search_core.course import Course, Heading, Outline


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_sources([folder])


def test_markdown(read):
    text = (
        "---\nlevel: intro\nlang: no\ntags: [html, web]\nweek: 3\n---\n# The *p* tag\n\n"
        "Write `<p>hi</p>` in a [page](https://example.org),\nor List<T>.\n\n- One\n"
    )
    assert read(text, "p.md").courses == [
        Course(
            "p.md",
            "The p tag",
            "Write <p>hi</p> in a page, or List<T>.\nOne",
            skills=("html", "web"),
            level="Beginner",
            language="Norwegian",
            extra={"week": 3},
        )
    ]


def test_front_matter_names_the_page(read):
    (course,) = read("---\nID: l1\nTitle: Loops\n---\n## Goal\nRepeat.", "a.md").courses
    assert course == Course("l1", "Loops", "Goal\nRepeat.", outline=Outline(headings=(Heading(0, "Goal", "goal"),)))


def test_html(read):
    text = (
        '<html lang="fr"><head><title>Cours</title><meta name="Description" content="Bref.">'
        "<style>p{}</style></head><body><nav>Menu</nav><p>Un</p><script>x()</script><p>Deux</p></body></html>"
    )
    assert read(text, "a.html").courses == [Course("a.html", "Cours", "Bref.\nUn\nDeux", language="French")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("week_1.srt", "1\r\n0:01,0 --> 0:02,0\r\n<i>Hello</i> all\r\n\r\n2\r\n0:02,0 --> 0:03,0\r\n42\r\n"),
        (
            "week-1.vtt",
            "WEBVTT\n\nNOTE draft\n\nintro\n00:01.000 --> 00:02.000 align:start\n<v Ada>Hello all\n\n"
            "00:02.000 --> 00:03.000\nHello all\n<00:02.500>42\n",
        ),
    ],
)
def test_subtitles(read, name, text):
    assert read(text, name).courses == [Course(name, "week 1", "Hello all 42", outline=Outline((0, 10), (1, 2)))]


def test_a_folder_of_lessons(tmp_path):
    files = {
        "unit 1/a.MD": "# A",
        "b.txt": "Write <b>x</b>",
        ".git/c.md": "# Hidden",
        "data.csv": "name\nPassenger",
        "empty.txt": "",
        "old.txt": "é".encode("cp1252"),
        "yaml.md": "---\ntitle: a: b\n---\n",
    }
    reading = write(tmp_path, files)
    assert reading.courses == [Course("b.txt", "b", "Write <b>x</b>"), Course("unit 1/a.MD", "A")]
    (report,) = reading.reports
    assert [problem.where for problem in report.skipped] == ["empty.txt", "old.txt", "yaml.md"]
    assert "--encoding" in report.skipped[1].reason
    assert "data.csv" in report.notes[0]


def test_a_folder_of_catalogues(tmp_path):
    reading = write(tmp_path, {"a.csv": "title\nA", "b.jsonl": '{"name": "B"}', "README.md": "# About"})
    assert [course.title for course in reading.courses] == ["A", "B"]
    assert [report.path.name for report in reading.reports] == ["a.csv", "b.jsonl"]


def test_toml_front_matter_gives_columns_but_not_the_id(read):
    text = '+++\nid = "x"\ntitle = "Art"\ntags = ["oil"]\ndate = 2024-01-25\n+++\nPaint.\n'
    (course,) = read(text, "a.md").courses
    assert (course.id, course.title, course.description, course.skills) == ("a.md", "Art", "Paint.", ("oil",))
    assert course.extra == {"date": "2024-01-25"}
