"""Queries that name a fact, on an invented catalogue."""

import pytest

import moocsearch
from search_core.bundle import Bundle
from search_core.home import Home

TECH, MAIZE = "Norland Institute of Technology", "Maize University"


def course(key, title, description, **more):
    return {"id": key, "title": title, "description": description, **more}


COURSES = [
    course("geo", "Geometry", "Points, lines and proofs in geometry.", org="Halden College"),
    course("shapes", "Thinking in Shapes", "Drawing, with some geometry.", org=TECH, instructors=["Ada Quill"]),
    course("notes", "Notes on Quill", "Ada Quill and the Quill method, as Ada Quill taught it."),
    course("corn", "Growing Maize", "Maize farming from seed to harvest."),
    course("bread", "Corn Bread", "Baking with maize flour."),
    course("law", "Contract Law", "Offers and breach.", org=MAIZE, instructors=["Rosa Potter"]),
    course("law2", "Law of Contracts", "Contract law in depth.", org="Halden College"),
    course("clay", "Clay at the Wheel", "Become a potter: a potter throws and glazes, as every potter must."),
    *(course(f"trig{n}", f"Trigonometry {part}", "Angles.") for n, part in enumerate(["I", "II", "III: Waves"], 1)),
    course("loud", "Rest OR Do NOT Rest -A Guide", "Sleep and naps."),
    course("web", "Web Scripts", "JavaScript for pages."),
    course("vue", "JavaScript with Vue", "JavaScript apps in Vue."),
    course("eggs", "Baking with Eggs", "Baking cakes that need eggs."),
    course("vegan", "Baking Without Eggs", "Baking vegan cakes, with no eggs."),
    *(course(f"opt{n}", "Optics", "Light and lenses.", code=f"PHY {n}01", hours=10 * n) for n in range(1, 7)),
    course("secret", "Hidden Geometry", "Geometry.", org="Umbra University", instructors=["Zed Umbral"], code="Z 900")
    | {"language": "Welsh", "level": "Advanced", "price": "Free"},
    course("tax", "Tax Returns", "Filing them.", org="Rice University"),
    course("pilaf", "Pilaf at Home", "Cooking grains."),
    course("half", "Fractions", "Parts of a whole.", org="Halves & ½"),
    course("sums", "Sums", "Adding up.", org="Gorse Institute of Technology"),
    *(course(f"git{n}", f"Versions {n}", "Keep them in git.") for n in range(4)),
    course("bridge", "Bridges", "A history of spans.", org="University of London"),
    course("city", "The City", "London and its history."),
    course("odd", "Knots", "Rope.", org="Dots.. Colons: Commas, Ltd", instructors=["Wick, Ena"], platform="skillbarn"),
]


@pytest.fixture(scope="module")
def search(index_rows):
    home = index_rows(COURSES)
    (home / "rules.toml").write_text('hidden = ["secret"]')
    return moocsearch.Search(home).search


def ids(reply):
    return [hit.id for hit in reply.hits]


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        *((typed, "shapes") for typed in ("NIT geometry", "geometry from norland tech", "geometry taught by quill")),
        *((typed, "shapes") for typed in ("Ada Quill", "courses by ada quill")),
        ("maize contract law", "law"),
        ("maize farming", "corn"),
        ("rosa potter", "law"),
        ("potter", "clay"),
        *(("trigonometry 1", "trig1"), ("trig two", "trig2"), ("TRIGONOMETRY 3", "trig3")),
        *((typed, "loud") for typed in ("Rest OR Do NOT Rest -A Guide", "rest or do not rest a guide")),
        ("javascript other than vue", "web"),
        ("javascript -vue", "web"),
        *((typed, "web") for typed in ("javascript, nothing about vue", "javascript but nothing to do with vue")),
        ("i know nothing about vue", "vue"),
        ("cakes without eggs", "vegan"),
        ("graduate level optics", "opt6"),
        ("optics under 15 hours", "opt1"),
    ],
)
def test_the_right_course_is_first(search, typed, first):
    assert ids(search(typed, group=False))[0] == first


def test_a_name_alone_finds_only_its_courses_and_can_be_removed(search):
    reply = search("halden college")
    assert sorted(ids(reply)) == ["geo", "law2"] and reply.rewrite.preferences[0].strict
    (preference,) = search("geometry at Halden").rewrite.preferences
    assert (preference.kind, preference.label, preference.without) == ("provider", "Halden College", "geometry")
    assert not preference.strict


def test_a_minus_is_no_part_of_a_title_that_lacks_it(search):
    assert "bread" not in ids(search("corn -bread"))


@pytest.mark.parametrize("typed", ["Baking", "BAKING", "baking course", "online classes on baking"])
def test_case_and_filler_change_nothing(search, typed):
    assert [(hit.id, hit.score) for hit in search(typed).hits] == [(hit.id, hit.score) for hit in search("baking").hits]


def test_the_model_reads_a_name_as_the_catalogue_writes_it(sample_home):
    vocabulary = Bundle.current(Home(sample_home)).vocabulary
    assert vocabulary.with_capitals("sql and javascript for data") == "SQL and JavaScript for data"


def test_the_reply_says_when_nothing_really_fits(search):
    assert search("baking from Halden College").approximate
    assert not any(search(text).approximate for text in ("baking", "NIT geometry", "PHY 101", ""))


@pytest.mark.parametrize(
    "typed",
    ["umbra university geometry", "Zed Umbral", "Z 900", "hidden geometry", "geometry in welsh", "free advanced law"],
)
def test_a_hidden_courses_names_are_not_recognised(search, typed):
    reply = search(typed)
    assert reply.rewrite.preferences == () and "secret" not in ids(reply)


@pytest.mark.parametrize(
    "typed", ["½", "rice cooking", "git", "git versions", "history of london", "sonata no 9", "why is bread not rising"]
)
def test_ordinary_words_are_no_preferences(search, typed):
    assert search(typed).rewrite.preferences == ()


def test_a_name_that_others_write_about_hides_none_of_them(search):
    assert {"bridge", "city"} <= set(ids(search("london")))


@pytest.mark.parametrize("typed", ["geometry not from NIT", "geometry not taught by Ada Quill."])
def test_an_excluded_name_is_looked_up(search, typed):
    reply = search(typed)
    (preference,) = reply.rewrite.preferences
    assert preference.kind == "exclusion" and "shapes" not in ids(search("geometry", filters=preference.filters))
    before, after = (next(hit.score for hit in one.hits if hit.id == "shapes") for one in (search("geometry"), reply))
    assert after < before


@pytest.mark.parametrize("typed", ["geometry, NIT", "NIT: geometry", "nit  geometry\tcourse?"])
def test_spacing_and_punctuation_around_a_name_change_nothing(search, typed):
    assert [(hit.id, hit.score) for hit in search(typed).hits] == [
        (hit.id, hit.score) for hit in search("NIT geometry").hits
    ]


@pytest.mark.parametrize("typed", ["Dots.. Colons: Commas, Ltd", "ena wick"])
def test_a_label_with_a_filters_own_punctuation_is_still_a_label(search, typed):
    reply = search(typed)
    assert ids(reply) == ["odd"] == ids(search(filters=reply.rewrite.preferences[0].filters))


def test_unsearched_and_private_fields_name_nothing(index_rows):
    home = index_rows(COURSES)
    texts = ("Ada Quill", "knots from skillbarn")
    assert all(moocsearch.Search(home).search(text).rewrite.preferences for text in texts)
    (home / "rules.toml").write_text('private_columns = ["platform"]')
    with (home / "moocsearch.toml").open("a") as settings:
        settings.write("\n[search.fields]\ninstructors = 0\n")
    moocsearch.index(home=home)
    assert not any(moocsearch.Search(home).search(text).rewrite.preferences for text in texts)
