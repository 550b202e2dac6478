"""What a search must do on every engine."""

import json
import random
import shutil
import unicodedata

import numpy as np
import pytest
import urllib3

import moocsearch
from course_ranking.pipeline import Pipeline
from course_ranking.request import Request
from es_plugin.cluster import search as cluster_search
from es_plugin.cluster.connection import Connection
from es_plugin.engine import DEPTH, EngineQuery
from es_plugin.opening import open_engine
from moocsearch.doctor.freshness import check_fields
from search_core.bundle import Bundle
from search_core.errors import EngineUnavailableError, SettingsError
from search_core.home import Home
from search_core.rewrite import Alternative, Slot
from search_core.rules import Rules, rules_in_force
from search_core.sample import sample_rows
from search_core.settings import load_settings
from search_core.vectors import Vectors
from tests.homes import copy_home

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
    {"id": "animation", "title": "Animation Studio", "description": "Draw an animal, then make animations of it."},
    {"id": "animal", "title": "Animal Welfare"},
    {"id": "anime", "title": "Animé and Manga", "description": "Japanese animation."},
    {"id": "ampersand", "title": "Crime & Punishment", "skills": ["R&D"]},
    {"id": "spelt-out", "title": "Crimes and Punishments"},
    {"id": "kiln", "title": "Kiln Firing", "instructors": ["Oda Brambleworth"], "campus": "Buildng Wharf"},
    {"id": "wharf", "title": "Wharf Building", "description": "Piles for a quayside.", "campus": "北京"},
    {"id": "noted", "title": "Glass Etching", "notes": "Zanzibar grant", "remarks": "Quillfeather"},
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
    home = copy_home(embedded_home, new_folder() / "home")
    moocsearch.index(home=home, engine=engine)
    return home


@pytest.fixture(scope="module")
def search(home):
    return moocsearch.Search(home)


FIELDS = """
[search.fields]
instructors = 0
description = 1
Campus = 0.05

[search.private_fields]
notes = 1
"""


@pytest.fixture(scope="module")
def fields_home(engine, embedded_home, new_folder):
    home = copy_home(embedded_home, new_folder() / "home")
    with (home / "moocsearch.toml").open("a") as settings:
        settings.write(FIELDS)
    moocsearch.index(home=home, engine=engine)
    return home


@pytest.fixture(scope="module")
def fields_search(fields_home):
    return moocsearch.Search(fields_home)


def edited(home, folder, old, new):
    """A copy of the home with other settings, and the same index."""
    home = copy_home(home, folder / "home")
    settings = home / "moocsearch.toml"
    settings.write_text(settings.read_text().replace(old, new))
    return home


def fields_verdict(home):
    home = Home(home)
    return check_fields(Bundle.current(home), load_settings(home).search, rules_in_force(home))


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
    assert hit.id.startswith("astr-")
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
    home = copy_home(home, tmp_path / "home")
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


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('"animation"', {"animation", "anime"}),
        ('"ANIMATIONS"', {"animation", "anime"}),
        ('"anime"', {"anime"}),
        ('"animal\'s welfare"', {"animal"}),
        ('"animation welfare"', set()),
        ('"animation" -anime', {"animation"}),
        ('"animation" -(anime OR violin)', {"animation"}),
        ('"crime and punishment"', {"ampersand", "spelt-out"}),
        ('"crime & punishment"', {"ampersand", "spelt-out"}),
        ('"r and d"', {"ampersand"}),
        ('"機械学習"', {"ml-ja"}),
        ('"猫"', {"cats-zh"}),
    ],
)
def test_quotes_and_exclusions_match_the_word_and_not_its_stem(search, text, found):
    assert {hit.id for hit in all_hits(search, text)} & {case["id"] for case in CASES} == found


def test_only_the_quoted_word_is_marked(search):
    [hit] = search.search('"animation" -anime studio', size=1).hits
    assert hit.highlights.title == "<mark>Animation</mark> <mark>Studio</mark>"
    assert hit.highlights.description == "Draw an animal, then make <mark>animations</mark> of it."


def test_a_bundle_from_before_exact_forms_goes_by_stems(home, tmp_path):
    home = copy_home(home, tmp_path / "home")
    file = Bundle.current(Home(home)).folder / "manifest.json"
    manifest = json.loads(file.read_text())
    del manifest["exact_forms"], manifest["separate_fields"]
    file.write_text(json.dumps(manifest))
    assert "animal" in ids(moocsearch.Search(home), '"animation"')
    assert "go by stems" in fields_verdict(home)[1]


@pytest.mark.parametrize(
    ("text", "usually", "chosen"),
    [
        ("brambleworth", ["kiln"], []),
        ("quayside", ["wharf"], ["wharf"]),
        ("buildng", [], ["kiln"]),
        ("京", [], ["wharf"]),
        ("zanzibar", [], ["noted"]),
        ("quillfeather", [], []),
    ],
)
def test_the_operator_chooses_what_is_searched(search, fields_search, text, usually, chosen):
    for query in (f'"{text}"', f"{text} AND {text} "):
        assert ids(search, query, spell=False) == usually
        assert ids(fields_search, query, spell=False) == chosen


def test_an_added_columns_words_are_neither_corrected_nor_offered(search, fields_search):
    assert search.search("buildng").rewrite.corrected == "building"
    assert fields_search.search("buildng").rewrite.corrected is None
    assert fields_search.search("zanzibor grant").rewrite.corrected is None
    assert "zanzibar" not in repr(fields_search.suggest("zanzib")).lower()


def test_a_searched_private_column_is_not_shown(fields_search):
    assert "grant" not in repr(fields_search.search('"zanzibar"')) + repr(fields_search.course("noted"))


def test_a_cluster_does_not_return_a_private_columns_words(engine, fields_home):
    if not (placement := Bundle.current(Home(fields_home)).manifest.cluster):
        pytest.skip("only a cluster stores documents")
    stored = urllib3.request("GET", f"{engine}/{placement.index}/_search?q=course_id:noted").data
    assert b"glass" in stored
    assert b"zanzibar" not in stored


def test_a_weight_changes_without_a_reindex(fields_home, fields_search, tmp_path):
    def best_by_words(search):
        return max(search.search('"wharf"', explain=True).hits, key=lambda hit: hit.explanation["words"]).id

    home = edited(fields_home, tmp_path, "Campus = 0.05", "Campus = 50")
    assert (best_by_words(fields_search), best_by_words(moocsearch.Search(home))) == ("wharf", "kiln")
    assert fields_verdict(home)[0] == "ok"


def test_a_column_drops_out_as_soon_as_it_is_unnamed_or_made_private(fields_home, tmp_path):
    home = edited(fields_home, tmp_path, "notes = 1", "")
    assert fields_verdict(home)[0] == "warn"
    (home / "rules.toml").write_text('private_columns = ["campus"]')
    assert ids(moocsearch.Search(home), '"zanzibar" OR "buildng"') == []


def test_a_column_that_awaits_a_reindex_is_reported_and_stops_no_search(fields_home, tmp_path):
    home = edited(fields_home, tmp_path, "notes = 1", "notes = 1\nremarks = 1")
    assert ids(moocsearch.Search(home), '"zanzibar" OR "quillfeather"') == ["noted"]
    assert "searching remarks. Run `moocsearch index`" in fields_verdict(home)[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("campos = 1", "'campos', which is no field.*campus"),
        ("notes = 1", "private column 'notes'"),
        ("instructor = 1\ninstructors = 2", "'instructors' twice"),
    ],
)
def test_a_wrong_choice_of_fields_stops_the_index_run(embedded_home, tmp_path, line, message):
    shutil.copy(embedded_home / "courses.jsonl", tmp_path)
    (tmp_path / "moocsearch.toml").write_text(f"[search.fields]\n{line}")
    with pytest.raises(SettingsError, match=message):
        moocsearch.index(tmp_path / "courses.jsonl", home=tmp_path)


CLOSE = 0.8
MASKS = {
    "none": lambda rows: rows < 0,
    "a hundredth": lambda rows: rows % 100 == 96,
    "a ninth": lambda rows: rows % 9 == 0,
    "a third": lambda rows: rows % 3 == 0,
    "two thirds": lambda rows: rows % 3 > 0,
    "all but a few": lambda rows: rows % 100 > 0,
    "all but the best": lambda rows: rows >= 200,
    "the worst": lambda rows: rows >= 450,
}


def asking(*terms, vector=None, visible=None, required=False):
    slots = tuple(Slot((Alternative(term, (term,)),), required=required) for term in terms)
    return EngineQuery(slots, {"body": 1.0}, vector, CLOSE, visible)


def truly_near(simulated, vector, visible=True):
    closest = simulated.vectors.passage_similarity(vector, simulated.rows)[1]
    return set(np.flatnonzero((closest >= CLOSE) & visible).tolist())


def is_nearly(found, expected):
    return set(found.tolist()) <= expected and len(found) >= 0.95 * len(expected)


@pytest.mark.parametrize("mask", MASKS)
def test_the_best_by_words_are_the_best_of_the_visible_courses(simulated, mask):
    visible = MASKS[mask](simulated.rows)
    one, both = simulated.engine.retrieve([asking("clay", visible=visible), asking("clay", "pot", visible=visible)])
    having = np.flatnonzero(visible[:600])
    assert one.best.tolist() == having[:DEPTH].tolist()
    assert (np.diff(one.scores) <= 0).all()
    assert one.complete.tolist() == having.tolist()
    assert both.complete.tolist() == having[having % 2 == 0].tolist()
    assert visible[both.best].all()


@pytest.mark.parametrize("few_passages", [0, 10_000])
@pytest.mark.parametrize("mask", MASKS)
def test_the_near_courses_are_the_visible_ones(simulated, mask, few_passages, monkeypatch):
    """With no passages counted as few, a cluster searches its own vectors however narrow the mask."""
    monkeypatch.setattr(cluster_search, "_FEW_PASSAGES", few_passages)
    visible, vector = MASKS[mask](simulated.rows), simulated.axes[0]
    expected = truly_near(simulated, vector, visible)
    [found] = simulated.engine.retrieve([asking("clay", vector=vector, visible=visible)])
    assert is_nearly(found.near, expected)
    assert found.nearby is None or visible[found.nearby].all()
    similar = set(simulated.engine.nearest(vector, CLOSE, visible).tolist())
    assert similar <= expected
    assert len(similar) >= min(len(expected), 35)


def test_a_required_word_holds_beside_a_mask(simulated):
    visible, vector = simulated.rows % 3 == 0, simulated.axes[0]
    [found] = simulated.engine.retrieve([asking("clay", vector=vector, visible=visible, required=True)])
    assert is_nearly(found.near, truly_near(simulated, vector, visible & (simulated.rows < 600)))


@pytest.mark.parametrize(("axis", "least"), [(1, 150), (3, 150), (5, 1)], ids=["broad", "past openings", "one lesson"])
def test_courses_are_found_by_any_passage_and_a_cluster_needs_no_scan(simulated, axis, least, monkeypatch):
    vector = simulated.axes[axis]
    if simulated.placement and simulated.placement.searches_vectors:
        monkeypatch.delattr(Vectors, "within")
    expected = truly_near(simulated, vector)
    assert len(expected) >= least
    assert is_nearly(simulated.engine.retrieve([asking("clay", vector=vector)])[0].near, expected)
    assert set(simulated.engine.nearest(vector, CLOSE, None).tolist()) & expected


def test_no_search_and_no_similar_course_scans_the_passages_on_a_cluster(home, monkeypatch):
    placement = Bundle.current(Home(home)).manifest.cluster
    if not (placement and placement.searches_vectors):
        pytest.skip("the vectors are in the bundle")
    monkeypatch.delattr(Vectors, "within")
    search = moocsearch.Search(home)
    for text in ("science", "astronaut", "violin", "learn a language"):
        assert ids(search, text)
    assert search.similar("ds-340")


def test_an_index_from_before_mean_vectors_is_served(simulated):
    vector = simulated.axes[1]
    [found] = simulated.open(has_means=False).retrieve([asking("clay", vector=vector)])
    assert (set(found.near.tolist()), len(found.best)) == (truly_near(simulated, vector), DEPTH)


def test_similar_courses_outlast_an_outage(simulated, monkeypatch):
    def fail(*_):
        raise EngineUnavailableError("No node is answering.")

    monkeypatch.setattr(Connection, "search", fail)
    vector = simulated.axes[1]
    assert set(simulated.engine.nearest(vector, CLOSE, None).tolist()) == truly_near(simulated, vector)


def test_a_search_gets_word_scores_though_the_best_courses_are_hidden(home):
    pipeline = Pipeline.open(
        bundle := Bundle.current(Home(home)),
        Rules(),
        settings := load_settings(Home(home)),
        open_engine(bundle, settings.engine),
    )
    matrix = pipeline.rank(Request("the", group=False)).results.matrix
    unscored = np.isin(np.arange(len(bundle.courses)), matrix.rows[matrix.column("bm25") == 0])
    rules = Rules(hidden=tuple(bundle.columns.ids[row] for row in np.flatnonzero(~unscored)))
    hiding = Pipeline.open(bundle, rules, settings, pipeline.engine)
    assert hiding.rank(Request("the")).results.matrix.column("bm25").max() == 1
