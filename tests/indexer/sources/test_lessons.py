import json

import pytest

from indexer.sources import read_sources
from search_core.course import group_key

SRT = "1\n00:00:01,500 --> 00:00:04,000\nWedge the <i>clay</i>\nfirst.\n\n"
SRT += "2\n01:02:03,000 --> 01:02:05,000\nThen fire it.\n"
VTT = "WEBVTT\n\nNOTE aside\n\nintro\n00:01.500 --> 00:04.000 align:start\nWedge the clay first.\n\n"
VTT += "62:03.000 --> 62:05.000\nWedge the clay first.\nThen fire it.\n"
SPOKEN = ["Wedge the clay first.", "Then fire it."]


def cues(course):
    ends = [*course.outline.cues[1:], None]
    return [
        (second, course.description[start:end].strip())
        for second, start, end in zip(course.outline.seconds, course.outline.cues, ends, strict=True)
    ]


def headings(course):
    assert all(course.description.startswith(one.text, one.offset) for one in course.outline.headings)
    return [(one.text, one.anchor) for one in course.outline.headings]


def folder(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return [tmp_path]


@pytest.mark.parametrize(("name", "text"), [("a.srt", SRT), ("a.vtt", VTT), ("a.srt", SRT.replace("\n", "\r\n"))])
def test_a_file_of_subtitles_keeps_its_timings(read, name, text):
    (course,) = read(text, name).courses
    assert course.description == " ".join(SPOKEN)
    assert cues(course) == [(1.5, SPOKEN[0]), (3723, SPOKEN[1])]


@pytest.mark.parametrize(
    "transcript",
    [
        SRT,
        VTT.replace("\n", "\r\n"),
        [{"start": 1.5, "text": SPOKEN[0]}, {"start": "1:02:03", "text": SPOKEN[1]}],
        json.dumps([{"startMs": 1500, "text": SPOKEN[0]}, {"startMs": 3723000, "text": SPOKEN[1]}]),
        {"start": [1500, 3723000], "end": [4000, 3725000], "text": SPOKEN},
        {
            "text": " ".join(SPOKEN),
            "segments": [
                {"start": 1.5, "text": f" {SPOKEN[0]}", "words": [{"word": "Wedge", "start": 1.5}]},
                {"start": 3723, "text": SPOKEN[1]},
            ],
        },
    ],
)
def test_a_transcript_in_a_record_keeps_its_timings(read, transcript):
    (course,) = read([{"title": "Pots", "description": "About pots.", "transcript": transcript}]).courses
    assert course.description.split() == f"About pots. {' '.join(SPOKEN)}".split()
    assert cues(course) == [(1.5, SPOKEN[0]), (3723, SPOKEN[1])]
    assert "-->" not in course.extra["transcript"]


def test_text_after_a_transcript_has_no_time(read):
    (course,) = read([{"title": "Pots", "transcript": SRT, "summary": "About pots."}]).courses
    assert cues(course)[1:] == [(3723, SPOKEN[1]), (None, "About pots.")]


@pytest.mark.parametrize("start", ["soon", None, -1, float("nan"), 1e30, {}, 10**400])
def test_an_unreadable_time_loses_no_text(read, start):
    segments = [{"start": 1, "text": SPOKEN[0]}, {"start": start, "text": SPOKEN[1]}]
    (course,) = read([{"title": "Pots", "transcript": segments}]).courses
    assert cues(course) == [(1, "\n".join(SPOKEN))]


def test_markdown_headings_get_the_usual_anchors(read):
    (course,) = read("# Pots\nFiring\n\n## Firing\nHot.\n## Firing\n## What's *next*?\n## End {#fin}", "a.md").courses
    assert course.description == "Firing\nFiring\nHot.\nFiring\nWhat's next?\nEnd {#fin}"
    assert headings(course) == [
        ("Firing", "firing"),
        ("Firing", "firing-1"),
        ("What's next?", "whats-next"),
        ("End", "fin"),
    ]
    assert course.outline.headings[0].offset == len("Firing\n")


def test_html_headings_keep_their_own_anchors(read):
    page = "<h2 id=a>A</h2>x<section id=b><h2>B<a href=#b>¶</a></h2><h3>C</h3></section><h2><a name=d></a>D</h2>"
    expected = [("A", "a"), ("B", "b"), ("C", ""), ("D", "d")]
    assert headings(read(f"<title>T</title>{page}", "a.html").courses[0]) == expected
    assert headings(read([{"title": "T", "summary": "First.", "body": page}]).courses[0]) == expected


def test_timings_change_no_id(read):
    """These are the ids that rows which differ only in their text had before timings were kept."""
    rows = [{"id": 7, "title": "Pots", "transcript": text} for text in (SRT, VTT)]
    assert [course.id for course in read(rows).courses] == ["7-4de0cceaf9", "7-f6bd2a7ad6"]


def test_folders_of_subtitles_are_courses(tmp_path):
    files = {"Pottery/a.srt": SRT, "Pottery/b.en.vtt": VTT, "Glass/a.srt": SRT}
    paths = folder(tmp_path, files | {"Pottery/b.info.json": '{"webpage_url": "https://youtu.be/x"}'})
    assert [(one.id, one.parent_title, one.url) for one in read_sources(paths).courses] == [
        ("Glass/a.srt", "Glass", ""),
        ("Pottery/a.srt", "Pottery", ""),
        ("Pottery/b.en.vtt", "Pottery", "https://youtu.be/x"),
    ]
    assert not any(course.parent for course in read_sources(paths, mapping={"parent": ""}).courses)


@pytest.mark.parametrize("names", [("week1/a.srt", "week2/a.srt"), ("en/a.srt", "fr/a.srt"), ("Art/a.md", "Law/a.md")])
def test_other_folders_are_courses_only_when_asked(tmp_path, names):
    paths = folder(tmp_path, dict.fromkeys(names, SRT))
    assert not any(course.parent for course in read_sources(paths).courses)
    parents = [course.parent for course in read_sources(paths, mapping={"parent": "folder"}).courses]
    assert parents == [name.partition("/")[0] for name in names]


def test_a_listing_gives_files_their_columns(tmp_path):
    listing = "file,title,url,course\na.srt,Wedging,https://x.org/a,Pottery\nb.vtt,Firing,,Pottery\n../c.srt,Lost,,\n"
    loaded = read_sources(folder(tmp_path, {"a.srt": SRT, "b.vtt": VTT + "Twice.", "lessons.csv": listing}))
    assert [(one.id, one.title, one.url, one.parent) for one in loaded.courses] == [
        ("a.srt", "Wedging", "https://x.org/a", "Pottery"),
        ("b.vtt", "Firing", "", "Pottery"),
    ]
    assert "'../c.srt'" in loaded.reports[0].warnings[0].reason


@pytest.mark.parametrize("header", ["id,course_id,title", "x,course_id,title"])
def test_lessons_join_their_course_in_another_source_and_take_its_facts(tmp_path, header):
    folder(tmp_path, {"c.csv": "id,title,level,tenant\n7,Pottery,Beginner,a\n8,Glass,Advanced,b"})
    folder(tmp_path, {"lessons.csv": f"{header}\na,7,Wedging\nb,7,Firing"})
    pottery, glass, *lessons = read_sources([tmp_path / "c.csv", tmp_path / "lessons.csv"]).courses
    assert {(one.parent, one.level, one.extra["tenant"]) for one in lessons} == {(pottery.id, "Beginner", "a")}
    assert set(map(group_key, lessons)) == {group_key(pottery)} != {group_key(glass)}


def test_one_record_can_be_a_lesson(read):
    assert read([{"id": "a", "title": "Wedging", "parent": 7}]).courses[0].parent == "7"
    rows = [{"id": "7", "title": "Pottery"}, {"id": "a", "title": "Wedging", "course_id": "7", "transcript": SRT}]
    assert [course.parent for course in read(rows).courses] == ["", "7"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,course_id,title,lecture_name\n1,7,Pottery,A\n2,7,Pottery,B", {"group_by": ["course_id"]}),
        ("id,course,title\n1,7,Pottery (spring)\n2,7,Pottery (autumn)", {"group_by": ["course"]}),
        ("id,group,title,transcript\n1,7,Spring,Same\n2,7,Autumn,Same", {}),
        ("id,parent_id,title\n1,arts,Pottery\n2,arts,Glass", {}),
    ],
)
def test_runs_and_categories_are_not_lessons(read, text, options):
    assert not any(course.parent for course in read(text, **options).courses)


def test_grouped_transcripts_are_lessons(read):
    text = "id,series,title,transcript\n1,Pottery,Wedging,Knead.\n2,Pottery,Firing,Heat."
    assert [course.parent_title for course in read(text, group_by=["series"]).courses] == ["Pottery"] * 2


def test_what_needs_an_option_gets_a_note(read):
    rows = [
        {"course_title": "Pottery", "lesson_title": name, "video_url": "https://x.org", "text": text, "captions": SRT}
        for name, text in (("Wedging", SRT), ("Firing", VTT))
    ]
    notes = " ".join(read(rows).reports[0].notes)
    for option in ("description=text+captions", "url=video_url", "title=lesson_title --map parent=course_title"):
        assert f"--map {option}" in notes
