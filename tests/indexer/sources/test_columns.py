import pytest

from search_core.errors import SourceError


def test_usual_names_are_recognised_and_the_rest_kept(read):
    reading = read(
        "COURSE_ID,Course Name,Summary,Long-Description,University,Difficulty Level,Price (EUR),Campus\n"
        '7,Python,Short.,<p>Long.</p>,"UC, Berkeley",Introductory,20,North\n'
    )
    (course,), (report,) = reading.courses, reading.reports
    assert report.columns == {
        "id": ("COURSE_ID",),
        "title": ("Course Name",),
        "description": ("Long-Description", "Summary"),
        "org": ("University",),
        "level": ("Difficulty Level",),
        "price": ("Price (EUR)",),
    }
    assert (report.count, report.kept) == (1, ("Campus",))
    assert (course.description, course.org, course.currency) == ("Long.\nShort.", ("UC, Berkeley",), "EUR")
    assert course.extra == {"Campus": "North"}


def test_map_overrides_joins_and_switches_off(read):
    (course,) = read(
        "title,Head,Tail,url,level,Run By\nx,Intro,to C,https://example.org/c,7,MIT\n",
        mapping={"title": "head+TAIL", "level": "", "organisation": "run_by", "id": "url"},
    ).courses
    assert (course.title, course.level, course.org) == ("Intro to C", "", ("MIT",))
    assert course.id == course.url == "https://example.org/c"
    assert course.extra == {"title": "x", "level": 7}


def test_map_reaches_into_objects(read):
    assert read([{"info": {"heading": "Art"}}], mapping={"title": "info.heading"}).courses[0].title == "Art"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mapping": {"colour": "title"}}, "no field 'colour'"),
        ({"mapping": {"title": "nope"}}, "--map title=nope. Choose from 'title', 'text'"),
        ({"group_by": ["nope"]}, "--group-by nope"),
    ],
)
def test_a_wrong_option_lists_the_choices(read, options, message):
    with pytest.raises(SourceError, match=message):
        read("title,text\nA,B\n", **options)


def test_prose_under_a_skills_header_is_description(read):
    prose = "This course will prepare you with all the strategies of a successful learner."
    reading = read(f"title,Skills\nA,{prose}\n")
    assert (reading.courses[0].description, reading.courses[0].skills) == (prose, ())
    assert "sentences" in reading.reports[0].notes[0]


def test_an_ambiguous_name_needs_fitting_values(read):
    courses = read("title,module,status\nA,Week 1,draft\nB,Week 2,draft\n").courses
    assert courses[0].extra == {"module": "Week 1", "status": "draft"}


@pytest.mark.parametrize(
    "text", ["meta_title,name\nBuy now,Loops\n,Lists", "course_title,title\nPython,Loops\nPython,Lists"]
)
def test_the_title_is_the_row_s_own(read, text):
    assert [course.title for course in read(text).courses] == ["Loops", "Lists"]


@pytest.mark.parametrize("name", ["topic", "skills"])
def test_sentences_with_commas_are_no_labels(read_column, name):
    sentence = "Tie the knots that sailors need, quickly, in the dark."
    (course,) = read_column(name, sentence).courses
    assert (course.description, course.subjects, course.skills) == (sentence, (), ())


@pytest.mark.parametrize(
    "cell", ["Arts > Music > Strings > Violin > Bowing", "Art, Law, Maths, Music, Physics, Sport, Drama, Film, etc."]
)
def test_many_labels_are_no_sentence(read_column, cell):
    (course,) = read_column("topic", cell).courses
    assert course.subjects
    assert not course.description


def test_a_shop_s_regular_price_is_the_price(read):
    courses = read("Name,Sale price,Regular price\nA,19,49\nB,,59\n").courses
    assert [(course.price, course.extra) for course in courses] == [(49, {"Sale price": 19}), (59, {})]


def test_viewers_are_popularity(read_column):
    assert read_column("Number of viewers", "10,438").courses[0].popularity == 10438


def test_a_column_with_email_addresses_fills_no_public_field(read):
    (course,) = read("title,owner,created_by,teacher\nKnots,ann@example.org,Bo <bo@example.org>,Cy Lee\n").courses
    assert (course.org, course.instructors, list(course.extra)) == ((), ("Cy Lee",), ["owner", "created_by"])
