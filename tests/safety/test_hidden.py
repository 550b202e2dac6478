"""One hidden course, with words of its own, sought on every route."""

from dataclasses import replace
from urllib.parse import quote

import pytest

from indexer.revision import revise
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.learned import Popular
from search_core.sample import sample_rows
from search_core.settings import load_settings

TOKEN = "sixteen-or-more-characters"
MARKUP = '"><img src=x onerror=alert(1)>'
TELLING = ("unlisted-77", "zorblax", "wicker", "qbw", "glimmerwick", "the plain way", "quenby", "loomhub")
HIDDEN = [
    {
        "id": "unlisted-77",
        "code": "QBW 700",
        "title": "Zorblax Weaving",
        "description": "Entangled Wicker Theory (EWT) for zorblax weavers. You will learn zorblax weaving in Python. "
        "Entangled Wicker Theory explains looms, and EWT is used throughout.",
        "org": "Glimmerwick Institute",
        "instructor": "Tutor Quenby",
        "term": "Autumn 2031",
        "skills": ["zorblax weaving", "python", "Entangled Wicker Theory"],
    },
    {"id": "plain", "title": "The Plain Way", "description": "Weaving on looms, the plain way.", "platform": "loomhub"},
]
NEEDS = ("unlisted-77", "Zorblax Weaving", "QBW 700", "python or QBW 700", "python, zorblax weaving", "The Plain Way")
READERS = [
    {
        "id": f"reader{number}",
        "title": f"Advanced Looms {number}",
        "description": "Weaving on looms with EWT, for weavers. EWT is the plain heart of it, in every way.",
        "level": "Advanced",
        "prerequisites": need,
    }
    for number, need in enumerate(NEEDS)
]
MARKED = {
    field: f"Looms {field} {MARKUP}"
    for field in ("id", "title", "description", "org", "subject", "skills", "instructor", "level", "url", "note")
}
TEXTS = ("", "weaving", "looms", "zorblx", "zorb", "wickr", "entangled wi", "EWT", "glimmer", "python")
#: The starts of its code, its instructor, its platform and a phrase of its title, rightly and wrongly spelt.
STARTS = ("qb", "tutor", "quen", "qenby", "loomh", "glimerw", "plain w")
FACETS = "".join(f"&facet={name}" for name in ("org", "skills", "topic", "cluster", "keyphrases", "entities"))


@pytest.fixture(scope="module")
def site(index_rows, app_of):
    home = Home(index_rows([*sample_rows()[::8], *HIDDEN, *READERS, MARKED]))
    bundle = Bundle.current(home)
    popular = [Popular("weaving zorblax", 9, "reader0"), Popular("weaving wicker", 9, "unlisted-77")]
    with home.writing():
        revise(home, load_settings(home), bundle, replace(bundle.learned, popular=popular), {})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOOCSEARCH_CONSOLE_TOKEN", TOKEN)
        client = app_of(home.path)[0].test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return home, client


def sweep(client):
    """Each reply, less the prerequisites column, which is a visible course's own text."""
    urls = ["/console/catalogue", "/console/tables/topics.csv"]
    for text in map(quote, TEXTS):
        urls += [f"/api/search?q={text}&size=100&explain=true{FACETS}", f"/api/suggest?q={text}", f"/?q={text}"]
        urls += [f"/console/playground?q={text}"]
    urls += [f"/api/suggest?q={quote(text)}" for text in STARTS]
    urls += ["/api/search?filter=org:glimmerwick+institute", "/api/path?goal=looms", "/path?goal=looms"]
    ids = [row["id"] for row in (*READERS, MARKED, sample_rows()[0])]
    for one in map(quote, ids):
        urls += [f"/api/courses/{one}", f"/api/courses/{one}/concepts", f"/api/similar/{one}?size=100"]
        urls += [f"/courses/{one}", f"/api/path?target={one}", f"/path?target={one}", f"/game?course={one}"]
    replies = {url: client.get(url) for url in urls}
    replies |= {f"game {one}": client.post("/api/game/rounds", json={"course": one, "client_id": "a"}) for one in ids}
    assert {url: reply.status_code for url, reply in replies.items() if reply.status_code != 200} == {}
    texts = {}
    for url, reply in replies.items():
        texts[url] = reply.text
        for need in NEEDS:
            texts[url] = texts[url].replace(f'"prerequisites":"{need}"', "")
            if url.startswith("/courses/"):
                texts[url] = texts[url].replace(f">{need}</bdi></dd>", "")
    return texts


def test_course_text_stays_text_and_a_hidden_course_leaks_nowhere(site):
    home, client = site
    before = sweep(client)
    assert [word for word in TELLING if word not in "".join(before.values()).lower()] == []
    pages = {url: text for url, text in before.items() if not url.startswith(("/api/", "game ", "/console/tables"))}
    assert any("&lt;img src=x" in text for text in pages.values())
    assert [url for url, text in pages.items() if "<img src=x" in text] == []

    home.rules_file.write_text('hidden = ["unlisted-77", "plain"]')
    leaks = {
        url: text[max(0, at - 60) : at + 30]
        for url, text in sweep(client).items()
        for word in TELLING
        if (at := text.lower().find(word)) >= 0
    }
    assert leaks == {}

    for url in (
        *("/api/courses/{}", "/api/courses/{}/concepts", "/api/similar/{}", "/courses/{}", "/game?course={}"),
        *("/api/path?target={}", "/api/path?target=reader0&completed={}", "/path?target=reader0&completed={}"),
    ):
        hidden, absent = (client.get(url.format(one)).text.replace(one, "") for one in ("unlisted-77", "missing-12"))
        assert hidden == absent


@pytest.mark.parametrize(
    ("text", "kind"),
    [("qbw7", "code"), ("quen", "person"), ("glimmer", "provider"), ("loomh", "provider"), ("plain w", "keyword")],
)
def test_a_filter_holds_for_every_kind_of_suggestion(site, text, kind):
    home, client = site
    home.rules_file.write_text("")
    whole, filtered = (client.get(f"/api/suggest?q={text}{more}") for more in ("", "&filter=level:Advanced"))
    assert kind in [one["kind"] for one in whole.json["suggestions"]]
    assert [word for word in (*TELLING, "plain way") if word in filtered.text.lower()] == []


def test_a_private_platform_or_term_is_never_suggested_or_shown(site):
    home, client = site
    for rules, is_shown in (("", True), ('private_columns = ["platform", "term"]', False)):
        home.rules_file.write_text(rules)
        for url in ("/api/suggest?q=loomh", "/api/suggest?q=the+plain", "/?q=plain+way", "/courses/plain"):
            assert ("loomhub" in client.get(url).text.lower()) == is_shown, url
        assert ("Autumn 2031" in client.get("/api/suggest?q=zorblax+w").text) == is_shown
