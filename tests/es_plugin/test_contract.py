"""What a search must do on every engine."""

import random
import shutil
import unicodedata

import pytest

import moocsearch
from es_plugin.engine import EngineQuery
from es_plugin.opening import open_engine
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.rewrite import Alternative, Slot
from search_core.sample import sample_rows
from search_core.settings import load_settings

FILLER = " ".join(row["description"] for row in sample_rows() if row["subject"] == "Business")
CASES = [
    {"id": "cs229", "code": "CS229", "title": "Pattern Recognition"},
    {"id": "cs228", "code": "CS228", "title": "Graphical Models", "description": "Follows CS229. See CS 229."},
    {"id": "math229", "code": "MATH229", "title": "Measure Theory"},
    {"id": "compsci310", "code": "COMPSCI 310", "title": "Kernels and Drivers"},
    {"id": "c", "title": "C Basics"},
    {"id": "cpp", "title": "C++ Basics"},
    {"id": "csharp", "title": "C# Basics"},
    {"id": "dotnet", "title": ".NET APIs"},
    {"id": "netzero", "title": "Net Zero"},
    {"id": "solving", "title": "Problem-Solving Skills"},
    {"id": "dive", "title": "Learning to Dive Deep"},
    {"id": "ml-ja", "title": "機械学習入門"},
    {"id": "mech-ja", "title": "機械工学"},
    {"id": "cats-zh", "title": "养猫指南"},
    {"id": "urban1", "title": "Urban Ecology"},
    {"id": "urban2", "title": "Urban Ecology"},
    {
        "id": "long",
        "title": "Evening Lectures",
        "description": FILLER + " Lastly we keep bees: hives, swarms, queens, nectar, wax and honey." * 8,
    },
]


@pytest.fixture(scope="module")
def embedded_home(index_rows):
    return index_rows(sample_rows() + CASES)


@pytest.fixture(scope="module")
def home(engine, embedded_home, new_folder):
    home = shutil.copytree(embedded_home, new_folder() / "home")
    moocsearch.index(home=home, engine=engine)
    return home


@pytest.fixture(scope="module")
def search(home):
    return moocsearch.Search(home)


def ids(search, text, **options):
    reply = search.search(text, **options)
    assert reply.degraded == ()
    return [hit.id for hit in reply.hits]


def all_hits(search, text, size=100, **options):
    total = search.search(text, **options).total
    return [
        hit for start in range(0, total, size) for hit in search.search(text, size=size, start=start, **options).hits
    ]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("cs229", "cs229"),
        ("cs 229", "cs229"),
        ("CS-229", "cs229"),
        ("comp sci 310", "compsci310"),
        ("electromagnetisme", "phys-205"),
        (unicodedata.normalize("NFD", "Électromagnétisme"), "phys-205"),
        ("problem-solving*", "solving"),
        ("problem solving", "solving"),
        ("operating sys", "cs-340"),
        ("機械学習入門", "ml-ja"),
        ("猫", "cats-zh"),
        ("net", "netzero"),
    ],
)
def test_the_right_course_is_first(search, text, first):
    assert ids(search, text)[0] == first


@pytest.mark.parametrize(("text", "own"), [("C", "c"), ("C++", "cpp"), ("C#", "csharp"), (".NET", "dotnet")])
def test_each_language_finds_its_own_before_the_others(search, text, own):
    assert next(found for found in ids(search, text) if found in ("c", "cpp", "csharp", "dotnet", "netzero")) == own


def test_characters_in_common_rank_below_the_whole_word(search):
    assert next(found for found in ids(search, "機械学習") if found.endswith("-ja")) == "ml-ja"


def test_a_phrase_finds_only_the_phrase(search):
    assert "dive" in ids(search, "deep learning", size=100)
    hits = all_hits(search, '"deep learning"')
    assert "ds-340" in [hit.id for hit in hits]
    for hit in hits:
        course = search.course(hit.id)
        assert "deep learning" in " ".join([course.title, course.description, *course.skills]).lower().replace("-", " ")


def test_a_course_is_found_by_meaning_alone(search):
    hit = search.search("astronaut", explain=True).hits[0]
    assert hit.title.startswith("Astronom")
    assert hit.explanation["words"] == 0


def test_a_long_text_is_found_by_its_end(search):
    assert ids(search, "nectar")[0] == "long"
    assert "long" in ids(search, "beekeeping honeycomb")


@pytest.mark.parametrize("text", ["xqzvw blorptang", "asdfghjkl", "???", '""'])
def test_nonsense_finds_nothing(search, text):
    assert search.search(text).total == 0


@pytest.mark.parametrize("text", ["women's health", 'deep "learning', "(AND", "title:x OR 1=1", "a b " * 250])
def test_odd_text_is_no_error(search, text):
    assert search.search(text).degraded == ()


def test_every_course_with_a_common_word_matches(search):
    having = {row["id"] for row in sample_rows() if " the " in row["description"]}
    assert len(having) > 100
    assert having <= {hit.id for hit in all_hits(search, "the")}


def test_equal_courses_each_come_once(search):
    found = [hit.id for hit in all_hits(search, "urban ecology", size=1)]
    assert found[:2] == ["urban1", "urban2"]
    assert len(found) == len(set(found))


@pytest.mark.parametrize("seed", range(5))
def test_facets_equal_totals_and_pages_join_up(search, seed):
    chance = random.Random(seed)
    text = chance.choice(["programming", "data analysis", "learn a language", "science", "prerequisite"])
    filters = chance.sample(["level:Beginner", "price:paid", "rating:4..", "language:English"], seed % 3)
    sort = chance.choice(["relevance", "relevance", "price", "title"])
    facets = search.search(text, filters=filters).facets
    assert facets
    for field, values in facets.items():
        value = chance.choice(values)
        others = [chosen for chosen in filters if not chosen.startswith(field)]
        assert search.search(text, filters=[*others, f"{field}:{value.value}"], size=0).total == value.count
    whole = all_hits(search, text, filters=filters, sort=sort)
    assert all_hits(search, text, size=7, filters=filters, sort=sort) == whole
    assert {hit.id for hit in whole} <= {hit.id for hit in all_hits(search, text)}


@pytest.mark.parametrize("candidates", [300, 10])
def test_results_agree_with_the_embedded_engines(embedded_home, home, candidates, tmp_path):
    """With 10 candidates, the cluster's nearest passages are fewer than those that match."""
    home = shutil.copytree(home, tmp_path / "home")
    (home / "moocsearch.toml").write_text(f"[engine]\ncandidates = {candidates}")
    ours, embedded = moocsearch.Search(home), moocsearch.Search(embedded_home)
    for text in ("coding", "mathematics", "science", '"linear algebra" robots', "prerequisite"):
        found, expected = ([hit.id for hit in all_hits(search, text)] for search in (ours, embedded))
        assert set(found) == set(expected)
        assert len(set(found[:10]) - set(expected[:10])) <= 1


def test_operators_are_set_operations(search):
    def found(text):
        return {hit.id for hit in all_hits(search, text)}

    python, data, violin = found('"python"'), found('"data"'), found("violin ")
    assert python & data
    assert python - data
    assert found("python AND data ") == python & data
    assert found('"python" -data') == found('"python" NOT data') == python - data
    assert found("python OR violin ") == found("python ") | violin
    assert found("-python") == found("") - python
    assert found('"python" NOT ("data" NOT statistics)') == python - (data - found('"statistics"'))


@pytest.mark.parametrize(("text", "title"), [("violn lessons", "Violin"), ("ml", "Machine Learning")])
def test_the_query_is_understood(search, text, title):
    assert title in search.search(text).hits[0].title


def test_where_every_word_is_optional_any_one_completes_a_match(home):
    engine = open_engine(Bundle.current(Home(home)), load_settings(Home(home)).engine)
    slot = Slot((Alternative("python", ("python",)),), optional=True)
    found = engine.retrieve([EngineQuery((slot,), {"title": 1.0}, None, 0)])[0]
    assert sorted(found.complete) == sorted(found.best) != []
