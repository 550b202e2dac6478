import json
import os
import subprocess
import sys

import msgspec
import pytest


@pytest.mark.parametrize(
    ("field", "cell", "expected"),
    [
        ("price", "$1,299.50", 1299.5),
        ("price", "3\xa0900\xa0₽", 3900),
        ("price", "49,99 €", 49.99),
        ("price", "1,299", 1299),
        ("price", "1,23,456", 123456),
        ("price", 1.234, 1.234),
        ("price", "Бесплатно", 0),
        ("price", "N/A", None),
        ("price", "Rs.499", 499),
        ("price", "$.99", 0.99),
        ("popularity", "approx.5000", 5000),
        ("level", "Advanced (basic Python required)", "Advanced"),
        ("level", "Level 1 (beginner)", "Beginner"),
        ("level", "Non-beginner", "Non-beginner"),
        ("language", "In English", "English"),
        ("language", "En français", "French"),
        (
            "instructors",
            [{"title": "Dr", "full_name": "A B"}, {"given_name": "C", "family_name": "D", "id": 1}],
            ("A B", "C D"),
        ),
        (
            "description",
            [{"title": "Week 1", "id": 4, "text": "Loops", "units": [{"name": "For"}]}],
            "Week 1\nLoops\nFor",
        ),
        ("description", {"value": "<p>Loops</p>", "format": "basic_html"}, "Loops"),
        ("description", {"fr": "Boucles"}, "Boucles"),
        ("description", 'Load <script src="a.js"> first', 'Load <script src="a.js"> first'),
        ("description", "Write <!-- to comment", "Write <!-- to comment"),
        ("description", "<p>a<!-- b --></p><select><option>c</option><option>d</option></select>", "a\nc d"),
        ("popularity", "19.5k", 19500),
        ("popularity", "1,2M", 1200000),
        ("popularity", "12.345", 12345),
        ("popularity", "1,234,567 already enrolled", 1234567),
        ("popularity", "12 members", 12),
        ("popularity", "2.5 lakh", 250_000),
        ("popularity", "1.1 Lakhs+ learners", 110_000),
        ("popularity", "2.5L", 250_000),
        ("popularity", "1.2 Cr", 12_000_000),
        ("popularity", "3 crore", 30_000_000),
        ("popularity", "1,2 Mio.", 1_200_000),
        ("popularity", "3B", 3_000_000_000),
        ("popularity", "12 mil estudiantes", 12_000),
        ("popularity", "1,5 тысячи", 1500),
        ("popularity", "3千万人", 30_000_000),
        ("popularity", "12 learners", 12),
        ("popularity", "12 mães", 12),
        ("price", "₹1.1 lakh", 110_000),
        ("price", "Rs. 1.5L", 150_000),
        ("price", "$450 cr. hr", 450),
        ("rating", "1,234 reviews, 4.7", 4.7),
        ("rating", "★★★☆☆ (12 votes)", 3),
        ("rating", "4.7 ratings", 4.7),
        ("language", "no-NO", "Norwegian"),
        ("language", "zh-Hans", "Chinese"),
        ("language", "English-speaking", "English"),
        ("skills", '{"Wax"," Bees","Honey","Hives","Smoke"}', ("Wax", "Bees", "Honey", "Hives", "Smoke")),
        ("skills", "{'Wax', 'Bees', 'Honey', 'Hives', 'Smoke'}", ("Wax", "Bees", "Honey", "Hives", "Smoke")),
        ("skills", r'{C++,NULL,"Rope, \"Wet\"",007}', ("C++", 'Rope, "Wet"', "007")),
        ("skills", "{}", ()),
        ("skills", "Data  Science, Deep  Learning, SQL", ("Data Science", "Deep Learning", "SQL")),
        ("skills", "Ethics  Diversity, Equity  Law", ("Ethics", "Diversity, Equity", "Law")),
        ("org", '{"Hive U"}', ("Hive U",)),
        ("description", '{"Tie knots.","Coil rope."}', "Tie knots.\nCoil rope."),
        ("description", "{a, b} is a set, as is {c}", "{a, b} is a set, as is {c}"),
        ("instructors", "Ann  Bell ,Carl Dunn ,Eve  Fox ,", ("Ann Bell", "Carl Dunn", "Eve Fox")),
        ("instructors", "Ann  Bell, Eve  Fox", ("Ann Bell", "Eve Fox")),
        ("instructors", "Ann Bell ,Carl Dunn, Ph.D. ,Eve Fox ,", ("Ann Bell", "Carl Dunn, Ph.D.", "Eve Fox")),
        ("instructors", "Al Bo, Jr., MBA, Cy Do, PhD", ("Al Bo, Jr., MBA", "Cy Do, PhD")),
        ("instructors", "Ann Bell, MD  Carl Dunn  Eve Fox", ("Ann Bell, MD", "Carl Dunn", "Eve Fox")),
        ("instructors", "Ann Bell, Suharto, Eve Fox", ("Ann Bell", "Suharto", "Eve Fox")),
        ("instructors", "Richards, V, Wilson, C", ("Richards, V", "Wilson, C")),
        ("instructors", "Van Dyke, Val", ("Van Dyke, Val",)),
        ("rating", "4,5", 4.5),
        ("rating", "★ ★\n★★\n4.9", 4.9),
        ("rating", "★★★★☆", 4),
        ("rating", "9/10", 4.5),
        ("rating", "90%", 4.5),
        ("rating", "4.7 (1,234 reviews)", 4.7),
        ("rating", "0", None),
        ("level", "['Introductory']", "Beginner"),
        ("level", "Expert Level", "Advanced"),
        ("level", "Intermediate Introductory", "Beginner"),
        ("level", "Mixed", "All levels"),
        ("level", "Graduate", "Graduate"),
        ("availability", "['Archived', 'Available now']", "Available"),
        ("availability", "Starting Soon", "Upcoming"),
        ("availability", "Not available", "Not available"),
        ("language", "Français > English-friendly", "French"),
        ("language", "fr", "French"),
        ("language", "English, French", "English, French"),
        ("language", "Anglais et français", "English, French"),
        ("language", "en-US/es", "English, Spanish"),
        ("language", "English, with French and German subtitles", "English"),
        ("language", "English (subtitles: French, German)", "English"),
        ("language", "deu", "German"),
        ("language", "Anglais", "English"),
        ("language", "pt-BR", "Portuguese"),
        ("language", "中文", "Chinese"),
        ("skills", "['SQL', \"Bayes' rule\", 'SQL']", ("SQL", "Bayes' rule")),
        ("skills", "SQL, Cloud (AWS, GCP)", ("SQL", "Cloud (AWS, GCP)")),
        ("skills", "Big Data  SQL  R", ("Big Data", "SQL", "R")),
        ("instructors", "Richards, V;Wilson, C", ("Richards, V", "Wilson, C")),
        ("instructors", "Richards, V", ("Richards, V",)),
        ("instructors", "Ada Lovelace, Alan Turing", ("Ada Lovelace", "Alan Turing")),
        ("description", "<p>One\n<b>t</b>wo</p><ul><li>A &amp; B</li></ul>", "One two\nA & B"),
        ("description", "<style>p{}</style>Hi<script>x<y</script><br>there", "Hi\nthere"),
        ("description", "a < b, x<y and List<T>", "a < b, x<y and List<T>"),
        ("description", "<p>List<T> if a<b and c>d</p>", "List<T> if a<b and c>d"),
        ("description", "The <script> and <div> tags", "The <script> and <div> tags"),
        ("description", "R&amp;D at ?a=1&copy=2\n\n\nNext", "R&D at ?a=1&copy=2\nNext"),
    ],
)
def test_a_cell_is_typed(read_column, field, cell, expected):
    reading = read_column(field, cell)
    assert getattr(reading.courses[0], field) == expected
    assert not reading.reports[0].warnings


@pytest.mark.parametrize(
    ("field", "cell", "reason"),
    [
        ("price", "1.234", "ambiguous"),
        ("price", "#DIV/0!", "not a number"),
        ("price", "50% off", "percentage"),
        ("price", "-$5", "out of range"),
        ("price", "1e999", "out of range"),
        ("price", "3 months for $49", "more than one number"),
        ("rating", "47", "more than 5"),
        ("rating", "3 reviews", "number of reviews"),
        ("rating", "1.2k ratings", "number of reviews"),
        ("popularity", "2.5 myriad", "unit that is not known"),
        ("language", "Non-English", "which language"),
        ("language", "Not English", "which language"),
        ("language", "Bi-lingual", "not a known language"),
        ("language", "Python", "not a known language"),
        ("starts", "01/02/2024", "day-first or month-first"),
    ],
)
def test_a_value_not_understood_is_kept_and_reported(read_column, field, cell, reason):
    reading = read_column(field, cell)
    assert not getattr(reading.courses[0], field, None)
    assert reading.courses[0].extra == {field: cell}
    assert reason in reading.reports[0].warnings[0].reason


def test_a_column_settles_what_one_cell_cannot(read_column):
    courses = read_column("price", "1.234 €", "9,50 €").courses
    assert [(c.price, c.currency) for c in courses] == [(1234, "€"), (9.5, "€")]
    assert [c.rating for c in read_column("rating", 9, 8, 4).courses] == [4.5, 4, 2]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01/02/2024", "25/02/2024"], ["2024-02-01", "2024-02-25"]),
        (["01/02/2024", "02/25/2024"], ["2024-01-02", "2024-02-25"]),
        (["3 Feb 2024", "2017-01-18T20:58:58Z"], ["2024-02-03", "2017-01-18T20:58:58+00:00"]),
        (["1.5k", "20", "-2.5"], [1500, 20, -2.5]),
        (["007", "12"], ["007", "12"]),
        (["1.2.3", "1.2.4"], ["1.2.3", "1.2.4"]),
        (["{b,a}", "[{'z', 'y', 'x', 'w', 'v'}]"], [["b", "a"], [["z", "y", "x", "w", "v"]]]),
        (["TRUE", "false"], [True, False]),
        (["['a', 'b']", "<b>c</b>"], [["a", "b"], "c"]),
    ],
)
def test_other_columns_are_typed_too(read_column, cells, expected):
    reading = read_column("other", *cells)
    assert [course.extra["other"] for course in reading.courses] == expected
    assert not reading.reports[0].warnings


def test_numbers_under_a_date_header_are_dates(read_column):
    courses = read_column("start_date", 45316, "1706140800", 1706140800000).courses
    assert [course.extra["start_date"][:10] for course in courses] == ["2024-01-25"] * 3


def test_courses_are_always_valid_json(read):
    text = r'[{"title": "A\ud83d", "price": NaN, "rating": Infinity, "x": [NaN, {"y": -Infinity}]}]'
    (course,) = read(text, "courses.json").courses
    assert (course.title, course.price, course.rating) == ("A", None, None)
    assert course.extra["x"] == [None, {"y": None}]
    assert json.dumps(msgspec.to_builtins(course), allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize("cell", ["June 10-14", "Mon 10-12", "2025-05-06 10:00-12:00"])
def test_a_range_of_days_or_hours_is_no_date(read_column, cell):
    assert read_column("when", cell).courses[0].extra == {"when": cell}


def test_only_a_real_code_in_a_header_is_a_currency(read_column):
    assert [read_column(f"Price ({code})", "5").courses[0].currency for code in ("net", "chf")] == ["", "CHF"]


@pytest.mark.slow
def test_every_process_reads_a_file_alike(tmp_path):
    path = tmp_path / "courses.csv"
    cell = '"{""Bees"",""Honey"",""Wax"",""Smoke"",""Hives""}"'
    path.write_text(f"title,text,org,skills,other\nA,{cell},{cell},{cell},{cell}\n")
    script = "import sys, pathlib, indexer.sources as s; print(s.read_sources([pathlib.Path(sys.argv[1])]))"
    first, second = (
        subprocess.check_output([sys.executable, "-c", script, path], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
