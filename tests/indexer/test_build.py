import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import moocsearch
from indexer import build
from promotion.switching import roll_back
from search_core.errors import BundleError, BusyError, NotFoundError, SourceError
from search_core.home import Home
from search_core.sample import SAMPLE_FILE
from tests.homes import copy_home

BEES = {"id": "bees", "title": "Beekeeping", "description": "Hives, swarms and honey.", "price": 10}
CLAY = {"id": "clay", "title": "Pottery", "description": "Throwing and glazing bowls."}
SAIL = {"id": "sail", "title": "Sailing", "description": "Knots, tides and tacking."}


def ids(search, text=""):
    return {hit.id for hit in search.search(text).hits}


@pytest.fixture(scope="module")
def first_home(index_rows):
    return index_rows([BEES, CLAY])


@pytest.fixture
def home(first_home, tmp_path):
    return copy_home(first_home, tmp_path / "home")


def served_folder(home):
    return Home(home).bundle_folder(Home(home).state().current)


def test_reindexing_embeds_only_changed_text_and_removes_what_is_gone(home, index_rows):
    index_rows([BEES, CLAY, SAIL], home)
    rows = [BEES | {"price": 20}, SAIL | {"description": "Catamarans."}]
    (home / "courses.jsonl").write_text("\n".join(map(json.dumps, rows)))
    summary = moocsearch.index(home=home)
    assert (summary.courses, summary.embedded, summary.removed) == (2, 1, 1)
    search = moocsearch.Search(home)
    assert search.course("bees").price == 20
    assert search.search("honey").hits[0].id == "bees"
    assert search.search("catamaran").hits[0].id == "sail"
    assert "clay" not in ids(search, "pottery")
    assert set(Home(home).versions()) == set(Home(home).state().versions)


def test_a_running_search_follows_promotion_and_rollback_past_its_cache(home, index_rows):
    search = moocsearch.Search(home)
    assert ids(search) == {"bees", "clay"}
    with ThreadPoolExecutor(1) as pool:
        indexing = pool.submit(index_rows, [BEES, SAIL], home)
        while not indexing.done():
            assert search.search("honey").hits[0].id == "bees"
        indexing.result()
    assert ids(search) == {"bees", "sail"}
    roll_back(Home(home))
    assert ids(search) == {"bees", "clay"}
    roll_back(Home(home))
    assert ids(search) == {"bees", "sail"}


def test_rollback_names_any_bundle_that_is_kept(home, index_rows):
    good = Home(home).state().current
    for rows in ([SAIL], [SAIL | {"title": "Sails"}]):
        index_rows(rows, home)
    bad = Home(home).state().current
    assert roll_back(Home(home), good).versions[:2] == (good, bad)
    assert ids(moocsearch.Search(home)) == {"bees", "clay"}
    assert roll_back(Home(home), good).current == good
    with pytest.raises(NotFoundError, match="moocsearch status"):
        roll_back(Home(home), "../bundles")


def test_settings_are_read_under_the_lock(home, index_rows, tmp_path, monkeypatch):
    """Another run ends, with a new source, just before this one gets the lock."""
    writing, other = Home.writing, tmp_path / "other.jsonl"
    other.write_text(json.dumps(SAIL))

    def after_another_run(self):
        monkeypatch.undo()
        moocsearch.index(other, home=home)
        return writing(self)

    monkeypatch.setattr(Home, "writing", after_another_run)
    moocsearch.index(home=home)
    assert ids(moocsearch.Search(home)) == {"sail"}


def test_rollback_needs_an_earlier_bundle(home):
    with pytest.raises(BundleError, match="no earlier bundle"):
        roll_back(Home(home))


@pytest.mark.parametrize("content", [None, b"", b"title,description\n", b"title\n\xff\xfe\x00"])
def test_a_bad_source_changes_nothing(home, tmp_path, content):
    source = tmp_path / "export.csv"
    if content is not None:
        source.write_bytes(content)
    before = Home(home).state(), Home(home).settings_file.read_text()
    with pytest.raises(SourceError):
        moocsearch.index(source, home=home)
    assert (Home(home).state(), Home(home).settings_file.read_text()) == before


def test_a_failure_halfway_leaves_the_served_bundle_and_no_litter(home, index_rows, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(build, "write_columns", full_disk)
    with pytest.raises(OSError, match="No space"):
        index_rows([SAIL], home)
    assert list((home / "bundles").iterdir()) == [served_folder(home)]
    assert ids(moocsearch.Search(home)) == {"bees", "clay"}


def test_two_runs_at_once_are_refused(home, index_rows):
    with Home(home).writing(), pytest.raises(BusyError):
        index_rows([SAIL], home)


def test_damage_is_named_and_indexing_mends_it(home, index_rows):
    path = served_folder(home) / "passages.npy"
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(BundleError, match=r"passages\.npy is missing or changed"):
        moocsearch.Search(home)
    index_rows([BEES, CLAY], home)
    assert moocsearch.Search(home).search("honey").hits[0].id == "bees"


def test_a_running_search_keeps_its_bundle_if_the_next_is_from_a_newer_format(home, index_rows):
    search = moocsearch.Search(home)
    index_rows([SAIL], home)
    (served_folder(home) / "manifest.json").write_text('{"format": 999}')
    assert ids(search) == {"bees", "clay"}
    with pytest.raises(BundleError, match="Upgrade moocsearch"):
        moocsearch.Search(home)


def test_another_embedder_from_a_folder_works_untuned(sample_home, tmp_path):
    from sentence_transformers import SentenceTransformer

    home = copy_home(sample_home, tmp_path / "home")
    SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").save(str(tmp_path / "model"))
    (home / "moocsearch.toml").write_text(
        f"[models]\nembedder = '{tmp_path / 'model'}'\ncross_encoder = ''\nmultilingual = ''\nprecision = 'f32'"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOOCSEARCH_CACHE", str(tmp_path / "cache"))
        summary = moocsearch.index(SAMPLE_FILE, home=home)
    assert summary.embedded == summary.courses
    search = moocsearch.Search(home)
    assert search.search("seashore animals").hits[0].title == "Oceans and Marine Life"
    assert search.search("xqzvw blorptang").total == 0
