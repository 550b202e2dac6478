"""Seeded requests to every route of the application, under one tenant's key, against three oracles."""

import json
import random
import re
from dataclasses import replace
from html import unescape
from urllib.parse import unquote_plus, urlencode

import numpy as np
import pytest

import moocsearch
from indexer.revision import revise
from moocsearch.web.openapi import describe_api
from search_core.bundle import Bundle
from search_core.events import EventRecord
from search_core.extra_columns import ExtraColumn
from search_core.home import Home
from search_core.learned import Popular
from search_core.restriction import Restriction
from search_core.sample import sample_rows
from search_core.settings import load_settings

#: Blueprints and endpoints that need no key. The test fails for any other route that answers without one.
OPEN = {"static", "metrics", "health", "api.openapi", "console", "edits"}
NEEDS = ("theirs-0", "Zorblax Weaving", "QBW 700", "python or QBW 700", "python, zorblax weaving")
OURS = [
    *({**row, "tenant": "a"} for row in sample_rows()[::10]),
    *(
        {
            "id": f"reader{number}",
            "title": "Advanced Looms",
            "description": f"Weaving on looms with EWT, part {number}. EWT is the heart of it.",
            "level": "Advanced",
            "prerequisites": need,
            "tenant": "a; shared",
        }
        for number, need in enumerate(NEEDS)
    ),
]
PLANTED = {
    "code": "QBW 700",
    "title": "Zorblax Weaving",
    "description": "Entangled Wicker Theory (EWT) for zorblax weavers. You will learn zorblax weaving in Python. "
    "Entangled Wicker Theory explains looms, and EWT is used throughout.",
    "org": "Glimmerwick Institute",
    "instructor": "Tutor Quenby",
    "subject": "Snarfology",
    "level": "Grandweaver",
    "term": "Autumn 2031",
    "campus": "Vexmoor",
    "skills": ["zorblax weaving", "python", "Entangled Wicker Theory"],
}
#: One differs from our tenant only in case.
THEIRS = [
    {**PLANTED, "id": "theirs-0", "tenant": "b"},
    {**PLANTED, "id": "theirs-1", "tenant": "A", "title": "Zorblax Weaving with Python", "code": "QBW 701"},
    {**PLANTED, "id": "theirs-2", "title": "Advanced Looms", "code": "QBW 702"},
    *({**row, "id": f"theirs-{at}", "tenant": "b"} for at, row in enumerate(sample_rows()[1::20], 3)),
]
OTHERS = [{**row, "id": f"others-{at}", "tenant": "b"} for at, row in enumerate(sample_rows()[5::30])]
TELLING = ("theirs-", "zorblax", "wicker", "qbw", "glimmerwick", "quenby", "snarfology", "grandweaver", "vexmoor")
TEXTS = (
    *("", "weaving", "looms", "advanced looms", "python", "pythn", "EWT", "data", "free", "music for beginners"),
    *("zorblx", "zorb", "zorb*", "wickr", "entangled wi", "glimmer", "glimerwick", "qb", "quen", "qenby", "snarf"),
    *("zorblax weaving", "qbw 700", "by tutor quenby", "glimmerwick institute", "weaving z", "looms OR zorblax"),
)
FILTERS = (
    *("tenant:b", "-tenant:a", "campus:vexmoor", "org:glimmerwick institute", "level:grandweaver", "price:free"),
    *("-level:Advanced", "level:Advanced", "subjects:snarfology", "nothing:x"),
)
FIELDS = ("org", "skills", "level", "instructors", "topic", "cluster", "keyphrases", "entities", "term", "campus")
IDS = (*(row["id"] for row in OURS[-8:]), "theirs-0", "theirs-1", "theirs-2")
VALUES = {
    **dict.fromkeys(("q", "goal", "known"), TEXTS),
    **dict.fromkeys(("target", "completed", "course", "id"), IDS),
    **dict.fromkeys(("explain", "group", "spell"), ("true", "false")),
    "filter": FILTERS,
    "facet": FIELDS,
    "sort": ("title", "price", "org", "tenant", "campus"),
    "size": (100, 100, 3),
    "from": (0, 0, 10),
    "lang": ("fr", "en"),
    "client_id": ("a",),
}
REQUESTS = 60


def click(course):
    return {"action_name": "click", "timestamp": "2030-01-01T00:00:00Z", "event_attributes": course}


#: For each route that is posted to, what to send.
BODIES = {
    "events.events": lambda pick: [click({"object": {"object_id": pick(IDS)}})],
    "api.deal": lambda pick: {"course": pick(IDS), "client_id": "a"},
    "api.play": lambda pick: {"course": pick(IDS), "client_id": "a", "cards": [], "seal": "", "flagged": []},
}


@pytest.fixture(scope="module")
def home(index_rows):
    home = Home(index_rows([*OURS, *THEIRS]))
    bundle = Bundle.current(home)
    popular = [Popular("weaving zorblax", 9, "reader0"), Popular("weaving wicker", 9, "theirs-0")]
    with home.writing():
        revise(home, load_settings(home), bundle, replace(bundle.learned, popular=popular), {})
    (home.path / "events.key").write_text("seed")
    return home


@pytest.fixture(scope="module")
def app(home, app_of):
    return app_of(home.path)[0]


def holder(app, home, *filters):
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {moocsearch.keys(home.path).mint(filters)}"
    return client


def gated(app):
    for rule in app.url_map.iter_rules():
        if OPEN.isdisjoint((rule.endpoint, rule.endpoint.partition(".")[0])):
            yield from ((rule, method) for method in sorted(rule.methods - {"HEAD", "OPTIONS"}))


def requests(app, count=REQUESTS):
    """The endpoint, method, URL and body of each. An API route gets the parameters that it describes."""
    chance, described = random.Random(21), describe_api()["paths"]
    for rule, method in gated(app):
        own = described.get(re.sub("<.*?>", "{id}", rule.rule), {}).get(method.lower())
        names = [one["name"] for one in own["parameters"] if one["in"] == "query"] if own else list(VALUES)
        for number in range(count):
            given = [(name, chance.choice(VALUES[name])) for name in names if name in VALUES and chance.random() < 0.3]
            given = [("q", TEXTS[number % len(TEXTS)]), *given] if "q" in names else given
            given += [("course", chance.choice(IDS))] if "course" in names else []
            path = re.sub("<.*?>", lambda _: chance.choice(IDS), rule.rule)
            body = None if method == "GET" else BODIES[rule.endpoint](chance.choice)
            yield rule.endpoint, method, f"{path}?{urlencode(given)}", body


def replies(app, client):
    return [(asked, client.open(asked[2], method=asked[1], json=asked[3])) for asked in requests(app)]


@pytest.fixture(scope="module")
def keyed(app, home):
    return replies(app, holder(app, home, "tenant:a"))


def told(answered):
    """The planted words that a reply has and its request lacks, less our courses' own prerequisites."""
    found = {}
    for (_, _, url, body), reply in answered:
        text = re.sub(r'"prerequisites":"[^"]*"', "", unescape(reply.text))
        text = re.sub("|".join(f">{need}</bdi></dd>" for need in NEEDS), "", text).lower()
        sent = f"{unquote_plus(url)} {body}".lower()
        found |= {word: url for word in TELLING if word in text and word not in sent}
    return found


def test_no_reply_has_another_tenants_words(app, keyed):
    assert told(replies(app, app.test_client())).keys() == set(TELLING)
    assert told(keyed) == {}
    assert [asked for asked, reply in keyed if reply.status_code >= 500] == []
    answered = {asked[0] for asked, reply in keyed if reply.status_code in (200, 303)}
    assert {rule.endpoint for rule, _ in gated(app)} - answered == {"api.play"}  # which needs a round that was dealt


def test_a_key_answers_as_rules_that_hide_the_rest_do(app, app_of, home, keyed):
    """Rules build every table afresh, where a key shares most with the whole catalogue."""
    hidden = json.dumps([row["id"] for row in THEIRS])
    home.rules_file.write_text(f'hidden = {hidden}\nprivate_columns = ["campus", "term"]')
    try:
        by_rules = replies(app, app_of(home.path)[0].test_client())
    finally:
        home.rules_file.unlink()
    for (asked, ours), (_, theirs) in zip(keyed, by_rules, strict=True):
        texts = [re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "", one.text) for one in (ours, theirs)]
        if asked[0] == "api.suggest":  # under a key, every title has a say in which keywords stand alone
            texts = [stated(asked[2], one) for one in (ours, theirs)]
        assert (ours.status_code, texts[0]) == (theirs.status_code, texts[1]), asked


def stated(url, reply):
    """What no model has a say in. Topics, keywords and scores are fitted to the whole catalogue."""
    found = reply.json
    if "goal=" in url and reply.status_code in (200, 404):  # a goal may match by meaning alone
        return None
    if reply.status_code != 200 or not found:
        return reply.status_code, found
    if "suggestions" in found:
        return sorted(one["text"] for one in found["suggestions"] if one["kind"] in ("provider", "person", "code"))
    if "rewrite" not in found:
        return found.get("title"), found.get("extra")
    read = found["rewrite"]["corrected"], found["rewrite"]["preferences"]
    if "?q=&" not in f"{url}&":
        return read
    learned = ("topic", "cluster", "keyphrases", "entities")
    return read, found["total"], {field: own for field, own in found["facets"].items() if field not in learned}


def test_other_tenants_courses_change_no_count_correction_or_error(app, app_of, index_rows, keyed):
    other = Home(index_rows([*OURS, *OTHERS]))
    elsewhere = replies(app, holder(app_of(other.path)[0], other, "tenant:a"))
    for (asked, ours), (_, theirs) in zip(keyed, elsewhere, strict=True):
        assert stated(asked[2], ours) == stated(asked[2], theirs), asked


def test_every_route_refuses_a_bad_key_and_if_asked_a_missing_one(app, app_of, home):
    settings = home.settings_file.read_text()
    home.settings_file.write_text(f"{settings}\n[keys]\nrequired = true")
    closed = app_of(home.path)[0].test_client()
    home.settings_file.write_text(settings)
    for _, method, url, body in requests(app, 1):
        for client, headers in ((closed, {}), (app.test_client(), {"Authorization": "Bearer wrong"})):
            assert client.open(url, method=method, json=body, headers=headers).status_code == 401, url
            assert client.head(url, headers=headers).status_code in (401, 405)
            assert client.options(url).status_code == 200
    assert "courses" not in closed.get("/healthz").json
    assert holder(closed.application, home, "tenant:a").get("/healthz").json["courses"] == len(OURS)


def test_events_about_other_tenants_courses_are_dropped_unseen(app_of, home):
    app, recorder = app_of(home.path)
    before = set(recorder.log.read(EventRecord))
    sent = [click({"object": {"object_id": one}, "position": {"ordinal": 7}}) for one in ("reader0", "theirs-0", None)]
    assert holder(app, home, "tenant:a").post("/api/events", json=sent).json == {"accepted": 3}
    stored = set(recorder.log.read(EventRecord)) - before
    assert [event.event_attributes.object.object_id for event in stored] == ["reader0"]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["tenant:A"], {"theirs-1"}),
        (["Tenant:shared", "tenant:A"], {"theirs-1", *(f"reader{at}" for at in range(5))}),
        (["tenant:b", "organisation:glimmerwick institute"], {"theirs-0"}),
        (["-tenant:a", "-tenant:b"], {"theirs-2"}),
        (["campus:vexmoor", "-tenant:b"], {"theirs-1", "theirs-2"}),
        *(([text], set()) for text in ("tenants:a", "-tenants:b", "price:cheap", "-price:cheap", "-tenant:a..c")),
        (["tenant:a", "-tenants:b"], set()),
    ],
)
def test_filters_combine_as_a_requests_do_and_fail_closed(app, home, filters, expected):
    assert {hit["id"] for hit in holder(app, home, *filters).get("/api/search?size=100").json["hits"]} == expected


def test_stored_word_lists_count_as_the_texts_do(home):
    bundle, chance = Bundle.current(home), np.random.default_rng(0)
    vocabulary = bundle.vocabulary
    pairs = [divmod(pair, 1 << 32) for pair in vocabulary._pairs.tolist()]
    for share in (0, 0.1, 0.6, 0.9):
        visible = chance.random(len(bundle.courses)) < share
        quick = vocabulary.of_visible(visible, None)
        read = vocabulary.edited((bundle.courses[row] for row in np.flatnonzero(~visible).tolist()), ())
        assert (quick.counts == read.counts).all()
        assert [quick.pair_count(*pair) for pair in pairs] == [read.pair_count(*pair) for pair in pairs]


def test_long_numbers_that_round_alike_are_different_tenants(home):
    bundle = Bundle.current(home)
    cells = [1234567890123456789 + row for row in range(len(bundle.courses))]
    bundle.extra_column = lambda name: ExtraColumn.of(name, cells)
    assert np.flatnonzero(Restriction.of([f"tenant:{cells[3]}"]).allowed(bundle)).tolist() == [3]
