"""The operator's rules, changed under a running search."""

from datetime import date, timedelta
from types import SimpleNamespace

import msgspec
import pytest
import tomlkit

import moocsearch
from search_core.errors import NotFoundError, SettingsError
from search_core.sample import sample_rows
from search_service import live
from tests.homes import copy_home

SECRET = {
    "id": "secret",
    "code": "QBW 700",
    "title": "Quantum Basket Weaving",
    "description": "Entangled Wicker Theory (EWT) for zorblax weavers. Basket weaving with qubits.",
    "org": "Zorblax Institute",
    "skills": ["basket weaving", "quantum wicker"],
}
BIOLOGY = [
    {"id": f"kelp{n}", "title": f"Phycology {n}", "subject": "Phycology", "listing": listing}
    for n, listing in enumerate(("public", "public", "unlisted"))
]


@pytest.fixture(scope="module")
def indexed(index_rows):
    return index_rows([*sample_rows()[::5], SECRET, SECRET | {"id": "secret2"}, *BIOLOGY])


@pytest.fixture(scope="module")
def running(indexed, new_folder):
    home = copy_home(indexed, new_folder() / "home")
    return home, moocsearch.Search(home)


@pytest.fixture
def ruled(running):
    home, search = running

    def rule(text):
        (home / "rules.toml").write_text(text, "utf-8")
        return search

    yield rule
    (home / "rules.toml").unlink()


def test_nothing_comes_from_a_hidden_course(ruled):
    texts = ("quantum baskt weaving", "zorblx", "EWT", "qbw700", "quantum", "weav", "zorb", "baske", "entangled wi", "")

    def everything(search):
        replies = [search.search(text, size=100, facets=["org", "topic", "cluster", "keyphrases"]) for text in texts]
        made = [(r.hits, r.facets, r.rewrite.corrected, r.rewrite.entities, r.rewrite.expansions) for r in replies]
        similar = [search.similar(row["id"], 100) for row in sample_rows()[::5]]
        return msgspec.json.encode([made, [search.suggest(text) for text in texts], similar]).decode().lower()

    telling = ("secret", "basket", "zorblax", "wicker", "qbw")
    shown = everything(ruled("")), everything(search := ruled('hidden = ["secret", "secret2"]'))
    assert [[word in text for word in telling] for text in shown] == [[True] * 5, [False] * 5]
    assert search.search("").total == len(sample_rows()[::5]) + len(BIOLOGY)
    with pytest.raises(NotFoundError):
        search.course("secret")


def test_a_facet_counts_only_listed_courses(ruled):
    search = ruled('hidden_where = ["listing:unlisted"]')
    assert [one.count for one in search.search("phycolgy").facets["subjects"] if one.value == "Phycology"] == [2]
    assert {hit.id for hit in search.search("phycolgy", filters=["subjects:Phycology"]).hits} == {"kelp0", "kelp1"}


def test_pins_come_first_in_order_but_obey_filters_and_hiding(ruled):
    search = ruled('hidden = ["kelp2"]\n[pins]\n"Python" = ["kelp1", "kelp2", "gone", "secret"]')
    assert [hit.id for hit in search.search("python").hits[:3]] == ["kelp1", "secret", "cs-101"]
    assert search.search("python", filters=["level:Beginner"]).hits[0].id == "cs-101"


def test_synonyms_and_protected_words(ruled):
    assert ruled("").search("pythn").rewrite.corrected == "python"
    search = ruled('protected = ["Pythn"]\nsynonyms = [["phycology", "glorp studies"]]')
    assert search.search("pythn").rewrite.corrected is None
    assert {hit.id for hit in search.search("glorp studies").hits[:3]} == {"kelp0", "kelp1", "kelp2"}


@pytest.mark.parametrize(
    "broken",
    [
        'hidden = ["secret"',
        "hiden = []",
        '[pins]\nhidden = ["a"]',
        'hidden_where = ["x"]',
        'hidden_where = ["price:low"]',
    ],
)
def test_broken_rules_unhide_nothing_and_stop_a_start(ruled, running, broken):
    ruled('hidden = ["kelp0"]').search("phycology")
    assert "kelp0" not in [hit.id for hit in ruled(broken).search("phycology").hits]
    with pytest.raises(SettingsError, match=r"rules\.toml"):
        moocsearch.Search(running[0])


def table(action, **fields):
    return tomlkit.dumps({"rule": [{"action": action, **fields}]})


def found(search, text):
    return [hit.id for hit in search.search(text, size=100, group=False).hits]


def test_a_boost_moves_the_courses_of_a_private_column_and_adds_none(ruled):
    plain = found(ruled(""), "phycology")
    raised = ruled(table("boost", where=["listing:unlisted", "subject:Phycology", "subject:Art"], by=5))
    assert (found(raised, "phycology")[0], set(found(raised, "phycology"))) == ("kelp2", set(plain))
    assert raised.search("phycology", explain=True, group=False).hits[0].explanation["boost"] == 5
    assert "kelp2" not in found(raised, "basket weaving")
    assert found(ruled(table("boost", where=["listing:unlisted", "subject:Art"], by=5)), "phycology") == plain


def test_a_condition_is_the_whole_query_or_words_in_it(ruled):
    search = ruled(
        table("pin", courses=["secret"], query="Phycology")
        + table("hide", courses=["kelp0"], query_has="marine algae")
        + table("pin", courses=["kelp1"])
    )
    assert found(search, "phycology")[:2] == ["secret", "kelp1"]
    assert "secret" not in found(search, "marine phycology") and "kelp0" in found(search, "marine phycology")
    assert "kelp0" not in found(search, "marine algae phycology") and search.course("kelp0")
    assert found(ruled('[pins]\n"" = ["kelp2"]'), "")[0] == "kelp2" != found(search, "phycology 0")[0]
    assert "kelp0" not in [
        one.id for one in ruled(table("hide", courses=["kelp0"], query="phycology")).suggest("phycology")
    ]
    ruled(table("synonyms", words=["xqzt", "phycology"], query_has="for beginners"))
    assert "kelp0" in found(search, "xqzt for beginners") and not found(search, "xqzt")


def test_a_period_begins_and_ends_under_a_running_search(ruled, monkeypatch):
    first = date.today() + timedelta(1)
    search, seen = ruled(table("hide", courses=["kelp0"], until=first + timedelta(1), **{"from": first})), []
    for days in (-1, 0, 1, 2):
        monkeypatch.setattr(live, "date", SimpleNamespace(today=lambda days=days: first + timedelta(days)))
        seen.append("kelp0" in found(search, "phycology"))
    assert seen == [True, False, False, True]
