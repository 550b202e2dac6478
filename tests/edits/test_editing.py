"""Edits as a site's own code makes them."""

import gc
import json
import weakref
from datetime import date

import numpy as np
import pytest
from typer.testing import CliRunner

import moocsearch
from indexer.edits.writer import Writer
from indexer.progress import Progress
from moocsearch.cli import app
from promotion.switching import roll_back
from search_core.errors import BadRequestError, NotFoundError, SourceError, UnauthorizedError
from search_core.home import Home

TOKEN = {"Authorization": "Bearer write-secret"}


@pytest.fixture
def home(copy_of_sample):
    return copy_of_sample()


@pytest.fixture
def client(home, app_of, monkeypatch):
    monkeypatch.setenv("MOOCSEARCH_WRITE_TOKEN", "write-secret")
    return app_of(home)[0].test_client()


def ids(search, text, **options):
    return [hit.id for hit in search.search(text, size=100, **options).hits]


def test_a_new_course_is_everywhere_by_the_next_request_of_another_server(client, home, mead):
    other = moocsearch.Search(home, warm=False)
    assert "mead/1" not in ids(other, "zymurgy") + ids(other, "making honey wine")
    reply = client.put(
        "/api/courses/mead/1", json=mead | {"code": "BREW 210", "instructors": "Ola Quillon"}, headers=TOKEN
    )
    assert reply.json == {"id": "mead/1", "result": "created", "warnings": []}

    found = other.search("zymurgy")
    assert (found.hits[0].id, found.rewrite.corrected, found.degraded) == ("mead/1", None, ())
    assert [(one.value, one.count) for one in found.facets["org"]] == [("Hive College", 1)]
    for text in (
        "making honey wine",
        '"honey into mead"',
        "brew210",
        "fabriquer de l'hydromel",
        "taught by Ola Quillon",
    ):
        assert ids(other, text)[0] == "mead/1", text
    assert ids(other, "", filters="org:hive college") == ["mead/1"]
    assert "mead/1" not in ids(other, "honey -yeast")
    assert other.suggest("zymu")[0].id == "mead/1"
    assert other.path("mead/1").steps[-1].title == mead["title"]
    assert other.concepts("mead/1").concepts == ()
    assert mead["title"] in client.get("/courses/mead/1").text


def test_a_changed_course_loses_its_old_words_and_a_deleted_one_is_gone(home, records, mead):
    search = moocsearch.Search(home)
    old = search.course("cs-101")
    search.put("cs-101", mead)
    assert "cs-101" not in ids(search, old.title) + ids(search, "python")
    assert old.title not in [one.text for one in search.suggest(old.title[:25])]
    assert search.course("cs-101").keyphrases == ()
    search.delete("cs-101")
    assert search.search("zymurgy").total == 0
    assert search.search().total == len(records) - 1
    for gone in (search.course, search.delete, search.similar):
        with pytest.raises(NotFoundError):
            gone("cs-101")
    assert search.put("cs-101", records["cs-101"]).result == "created"
    assert ids(search, old.title)[0] == "cs-101"


def test_a_new_price_keeps_a_courses_enrichment_and_its_place_in_paths(home, records):
    search = moocsearch.Search(home, warm=False)
    old, path = search.course("cs-101"), search.path("cs-201")
    search.put("cs-101", records["cs-101"] | {"price": 7})
    assert (search.course("cs-101").price, search.course("cs-101").keyphrases) == (7, old.keyphrases)
    assert search.path("cs-201") == path
    assert ids(search, "", filters="price:7..7") == ["cs-101"]


def test_a_course_that_is_read_changed_and_sent_back_keeps_its_private_columns(client, home, mead):
    (home / "rules.toml").write_text('hidden_where = ["stage:draft"]')
    client.put("/api/courses/mead", json=mead | {"stage": "draft", "owner_note": "secret"}, headers=TOKEN)
    assert client.get("/api/courses/mead").status_code == 404
    assert client.get("/api/search?q=zymurgy").json["total"] == 0
    client.put("/api/courses/mead", json=mead | {"stage": "live", "owner_note": "secret"}, headers=TOKEN)
    course = client.get("/api/courses/mead").json
    assert "secret" not in json.dumps(course)
    client.put("/api/courses/mead", json=course | {"title": "Mead"}, headers=TOKEN)
    assert client.get("/api/courses/mead").json == course | {"title": "Mead"}
    (home / "rules.toml").write_text('hidden_where = ["owner_note:secret"]')
    assert client.get("/api/courses/mead").status_code == 404


def test_only_the_write_token_changes_a_course(client, mead, monkeypatch):
    def statuses(headers):
        calls = (("PUT", "/api/courses/cs-101", mead), ("DELETE", "/api/courses/cs-101", None))
        calls += (("POST", "/api/courses", {"delete": ["cs-101"]}),)
        return {client.open(path, method=how, json=body, headers=headers).status_code for how, path, body in calls}

    assert statuses({}) == statuses({"Authorization": "Bearer wrong"}) == {401}
    monkeypatch.delenv("MOOCSEARCH_WRITE_TOKEN")
    assert statuses({"Authorization": "Bearer "}) == statuses(TOKEN) == {401}
    assert "Python" in client.get("/api/courses/cs-101").json["title"]


def test_a_batch_is_stored_whole_or_not_at_all(client, home, mead):
    refused = [
        ({"put": [mead, {"id": "x", "price": 3}], "delete": ["cs-101"]}, 400, "record 2"),
        ({"put": [mead | {"id": "cs-101"}], "delete": ["cs-101"]}, 400, "twice"),
        ({"put": [mead | {"start": "03/04/2027"}]}, 400, "YYYY-MM-DD"),
        ({"remove": ["cs-101"]}, 400, "remove"),
        ({"delete": ["a"] * 1001}, 413, "1,000"),
    ]
    for body, status, named in refused:
        reply = client.post("/api/courses", json=body, headers=TOKEN)
        assert (reply.status_code, named in reply.json["error"]["message"]) == (status, True)
    assert client.put("/api/courses/a", json=mead | {"id": "b"}, headers=TOKEN).status_code == 400
    assert not Home(home).edits_file.exists()
    body = {"put": [mead | {"id": 7, "rating": "superb"}], "delete": ["cs-101", "absent"]}
    outcomes = client.post("/api/courses", json=body, headers=TOKEN).json["courses"]
    assert [(one["id"], one["result"]) for one in outcomes] == [
        ("7", "created"),
        ("cs-101", "deleted"),
        ("absent", "absent"),
    ]
    assert "superb" in outcomes[0]["warnings"][0]


@pytest.mark.slow
def test_records_are_indexed_and_edits_read_as_they_were_through_index_runs_and_a_rollback(new_folder):
    def record(number, name, **more):
        return {"ref": number, "heading": name, "stars": np.int64(8), "start": date(2027, 3, 1), **more}

    home = new_folder()
    (home / "moocsearch.toml").write_text("[models]\ncross_encoder = ''\nmultilingual = ''\n")
    source = [record(1, "Beekeeping"), record(2, "Pottery"), record(3, "Sailing")]
    moocsearch.index(iter(source), home=home, mapping={"id": "ref", "title": "heading", "rating": "stars"})
    search = moocsearch.Search(home, warm=False)
    search.edit([record(1, "Keeping wasps", stars=5), record(4, "Archery")], ["2"])

    def served():
        return {hit.id: (hit.title, hit.rating) for hit in search.search().hits}

    wanted = {"1": ("Keeping wasps", 2.5), "3": ("Sailing", 4), "4": ("Archery", 4)}
    assert served() == wanted
    with pytest.raises(SourceError):
        moocsearch.index([{"nothing": 1}], home=home)
    moocsearch.index(home=home)
    assert served() == wanted
    assert search.course("4").keyphrases
    roll_back(Home(home))
    assert served() == wanted
    assert ids(search, "bow and arrow")[0] == "4"
    moocsearch.index([*source[:2], record(3, "Rowing")], home=home)
    assert served() == wanted | {"3": ("Rowing", 4)}

    listed = json.loads(CliRunner().invoke(app, ["edits", "--json", "--home", str(home)]).stdout)
    assert {one["id"]: one["overrules"] for one in listed}["1"] == ["rating", "title"]
    assert CliRunner().invoke(app, ["edits", "forget", "1", "2", "--home", str(home)]).exit_code == 0
    moocsearch.index(home=home)
    assert [served()[key][0] for key in "124"] == ["Beekeeping", "Pottery", "Archery"]
    with pytest.raises(BadRequestError, match="list of those"):
        moocsearch.index({"title": "One record"}, home=home)


def test_an_edit_during_an_index_run_outlasts_it_and_follows_its_new_fields(index_rows, mead):
    home = index_rows([{"id": "bees", "title": "Beekeeping", "campus": "North"}, {"id": "clay", "title": "Pottery"}])
    search = moocsearch.Search(home, warm=False)

    class Meanwhile(Progress):
        def source_read(self, report):
            search.edit([mead | {"id": "mead", "campus": "Quarrydale"}], ["clay"])

    with (home / "moocsearch.toml").open("a") as file:
        file.write("\n[search]\nfields = {campus = 1.0}\n")
    moocsearch.index(home=home, progress=Meanwhile())
    search = moocsearch.Search(home, warm=False)
    assert set(ids(search, "")) == {"bees", "mead"}
    assert ids(search, '"quarrydale"') == ["mead"]


def test_a_key_sees_its_own_tenants_edits_at_once_and_changes_nothing(home, mead):
    search, keys = moocsearch.Search(home, warm=False), moocsearch.keys(home)
    search.put("first", {"title": "Falconry", "tenant": "a"})
    ours, theirs = (search.with_key(keys.mint([f"tenant:{name}"])) for name in "ab")
    assert (ids(ours, ""), ids(theirs, "")) == (["first"], [])
    search.put("mead", mead | {"tenant": "a", "campus": "Abbey"})
    assert ids(ours, "zymurgy") == ids(ours, "", filters="campus:Abbey") == ["mead"]
    assert (ids(theirs, "zymurgy"), theirs.suggest("zymu"), theirs.suggest("hive c")) == ([], [], [])
    assert theirs.search("hive college").rewrite.preferences == ()
    search.put("mead", mead | {"tenant": "b"})
    assert (ids(ours, "zymurgy"), ids(theirs, "zymurgy")) == ([], ["mead"])
    with pytest.raises(UnauthorizedError):
        theirs.delete("mead")


def test_a_searcher_that_an_edit_replaces_is_freed_at_once(home, mead):
    search = moocsearch.Search(home, warm=False)
    search.put("mead", mead)
    search.search("mead"), search.suggest("mea")
    replaced = weakref.ref(search._live.current().bundle)
    gc.disable()
    try:
        search.delete("mead")
        search.search("mead")
        assert replaced() is None
    finally:
        gc.enable()


def test_a_lesson_joins_its_course_with_its_timings_and_follows_it(index_rows):
    def lesson(number, words):
        cues = [{"start": 0, "text": "Welcome back, everybody."}, {"start": 75, "text": words}]
        return {"id": f"l{number}", "title": f"Lesson {number}", "parent_id": "bees", "transcript": cues}

    course = {"id": "bees", "title": "Beekeeping", "level": "Beginner", "tenant": "a"}
    home = index_rows([course, {"id": "clay", "title": "Pottery"}, lesson(1, "Smoke calms a hive."), lesson(2, "Wax.")])
    search = moocsearch.Search(home, warm=False)
    theirs = search.with_key(moocsearch.keys(home).mint(["tenant:b"]))
    search.put("l3", lesson(3, "A swarm leaves with the old queen."))
    hit = search.search('"old queen"', filters="level:Beginner").hits[0]
    assert (hit.id, hit.lessons[0].id, hit.lessons[0].passage.start) == ("bees", "l3", 75)
    search.put("bees", course | {"tenant": "b"})
    assert set(ids(theirs, "", group=False)) == {"bees", "l1", "l2", "l3"}
    search.delete("bees")
    assert ids(search, "", group=False) == ["clay"]


def test_a_copy_of_the_sources_change_gives_way_to_an_edit_that_came_first(home):
    search = moocsearch.Search(home, warm=False)
    stale = search.course("cs-101")
    search.delete("cs-101")
    Writer(Home(home)).copy({"cs-101": stale}, ())
    assert "cs-101" not in ids(search, "python")


def test_a_coined_word_leads_to_its_course_before_any_that_its_letters_resemble(home, records):
    search = moocsearch.Search(home, warm=False)
    words = ("pythonixa", "statistivo", "calculonda", "spanishka", "guitarumbo")
    for word, record in zip(words, list(records.values())[100:], strict=False):
        search.put(record["id"], record | {"description": f"{record['description']} We use {word}."})
        assert ids(search, word)[0] == record["id"], word
