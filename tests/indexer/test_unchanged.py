"""A run that has nothing to do, and each change that gives it something."""

import json
import os
import time

import pytest
import urllib3

import moocsearch
from indexer import build, catalogue
from indexer.knowledge.supplied.wikidata_lookup import ANSWERED_FILE
from indexer.knowledge.supply import has_all_answers
from indexer.revision import forget
from moocsearch.doctor.examination import examine
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.settings import Knowledge, Settings, load_settings
from tests.homes import copy_home

ROWS = [{"id": "bees", "title": "Beekeeping", "room": "B12", "blurb": "Hives"}, {"id": "clay", "title": "Pottery"}]
SETTINGS = "[models]\ncross_encoder = ''\nmultilingual = ''\n"


class WorkError(Exception):
    pass


@pytest.fixture(scope="module")
def indexed(index_rows, new_folder):
    """A home, and the folder of its source and its knowledge file, which its copies share."""
    home, inputs = new_folder(), new_folder()
    (home / "moocsearch.toml").write_text(SETTINGS)
    write_inputs(inputs)
    moocsearch.index(inputs / "courses.jsonl", home=home, kb=[inputs / "kb.jsonl"])
    return home, inputs


def write_inputs(folder, rows=ROWS, label="Apiary"):
    (folder / "courses.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "kb.jsonl").write_text(json.dumps({"id": "k", "label": label}))


@pytest.fixture
def inputs(indexed):
    write_inputs(indexed[1])
    return indexed[1]


@pytest.fixture
def home(indexed, inputs, tmp_path):
    return Home(copy_home(indexed[0], tmp_path / "home"))


def has_work(home, **options):
    def start(*_):
        raise WorkError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "Wording", start)
        try:
            return not moocsearch.index(home=home.path, **options).unchanged
        except WorkError:
            return True


def test_files_that_are_only_newer_make_no_bundle_and_satisfy_the_doctor(home, inputs):
    def source_status():
        return next(one.status for one in examine(home) if one.check == "source")

    state = home.state()
    for path in Bundle.current(home).folder.iterdir():
        os.utime(path, (0, time.time() - 60))
    assert source_status() == "warn"
    summary = moocsearch.index(home=home.path)
    assert (summary.unchanged, summary.version, summary.courses) == (True, state.current, 2)
    assert (home.state(), home.versions(), source_status()) == (state, [state.current], "ok")


def test_a_refreshed_bundle_knows_its_inputs_and_serving_settings_change_nothing(home):
    forget(home, load_settings(home))
    with home.settings_file.open("a") as file:
        file.write("\n[ranking]\nwords = 2\n[server]\nport = 1\n")
    assert not has_work(home)


@pytest.mark.parametrize("options", [{"refit": True}, {"force": True}, {"mapping": {"title": "id"}}, {"kb": []}])
def test_an_option_gives_work(home, options):
    assert has_work(home, **options)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("moocsearch.toml", "[models]", "[models]\nstemmer = 'french'"),
        ("moocsearch.toml", "multilingual = ''", ""),
        ("moocsearch.toml", "[models]", "[search.private_fields]\nroom = 1\n[models]"),
        ("rules.toml", "", "private_columns = ['room']"),
        ("state.json", "{", "damaged"),
        ("bundles/*/columns.json", "bees", "wasp"),
        ("bundles/*/manifest.json", '"inputs"', '"not_yet_recorded"'),
    ],
)
def test_a_change_in_the_home_gives_work(home, name, old, new):
    home.rules_file.touch()
    (path,) = home.path.glob(name)
    assert not has_work(home)
    path.write_text(path.read_text().replace(old, new, 1))
    assert has_work(home)


@pytest.mark.parametrize("change", [{"rows": [ROWS[0], ROWS[1] | {"title": "Pattery"}]}, {"label": "Aviary"}])
def test_other_content_of_the_same_size_and_time_gives_work(home, inputs, change):
    before = {path: path.stat() for path in inputs.iterdir()}
    write_inputs(inputs, **change)
    for path, status in before.items():
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert has_work(home)


@pytest.mark.parametrize(("module", "name"), [(catalogue, "_digest_of_code"), (build, "exported_identities")])
def test_another_moocsearch_or_a_newer_revision_of_a_model_gives_work(home, monkeypatch, module, name):
    monkeypatch.setattr(module, name, lambda *_: ("other",))
    assert has_work(home)


def test_questions_that_wikidata_left_open_give_work(tmp_path):
    settings = Settings(knowledge=Knowledge(wikidata_contact="operator@example.org"))
    assert not has_all_answers(settings, tmp_path)
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / ANSWERED_FILE).touch()
    assert has_all_answers(settings, tmp_path)


def test_another_engine_or_a_lost_index_gives_work(cluster, home):
    assert not moocsearch.index(home=home.path, engine=cluster).unchanged
    assert not has_work(home)
    assert has_work(home, engine="embedded")
    urllib3.request("DELETE", f"{cluster}/{Bundle.current(home).manifest.cluster.index}")
    assert has_work(home)
