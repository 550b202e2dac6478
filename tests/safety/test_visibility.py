"""A copy of a site's index is served only if it was read under a rule for who may see what."""

import shutil

import pytest
from msgspec.structs import replace

import moocsearch
from indexer.site_source import read_site
from search_core.errors import BundleError
from search_core.home import Home, State
from search_core.manifest import read_manifest, seal
from search_core.settings import Settings, Site
from search_service.live import LiveSearcher

PROFILE = 'index = "courses"\n{}\nfields = {{ title = ["title"] }}\ntext = []'
RULE = "courses = { match_all = {} }"
PUBLIC = ("/", "/api/search", "/api/suggest?q=a", "/api/courses/cs-101", "/courses/cs-101", "/api/similar/cs-101")
GUIDES = ("/path", "/api/path?target=cs-101", "/game?course=cs-101", "/api/courses/cs-101/concepts")


def one_course(request, source=None):
    hit = {"_id": "a", "_source": source or {"title": "Algebra"}, "matched_queries": ["moocsearch_public"]}
    page = {"total": {"value": 1}, "hits": [hit] if "scroll=" in request.path else []}
    reply = {"_scroll_id": "s", "_shards": {"total": 1, "successful": 1}, "hits": page}
    return 200, reply if "_search" in request.path else {}


@pytest.fixture
def copy_under(stand_in, tmp_path):
    def read(rule):
        (profile := tmp_path / "site.toml").write_text(PROFILE.format(rule))
        with stand_in(one_course) as url:
            return read_site(f"{url}/courses", Settings(site=Site(profile="" if rule is None else str(profile))))[1]

    return read


def promote(home, version, site):
    """The served bundle again, as if it had been read from that site."""
    current = home.state().current
    folder = shutil.copytree(home.bundle_folder(current), home.bundle_folder(version))
    seal(replace(read_manifest(folder), version=version, site=site), folder)
    home.promote(State(version, current))


def test_only_a_known_rule_opens_the_public_routes(copy_of_sample, app_of, copy_under):
    home = Home(copy_of_sample())
    client = app_of(home.path)[0].test_client()

    def statuses():
        return {client.get(url).status_code for url in (*PUBLIC, *GUIDES)}

    for number, rule in enumerate((None, "", f"{RULE}\npublic = false")):
        promote(home, f"20300101-000000-000{number}", copy_under(rule))
        assert statuses() == {503}
    promote(home, "20300101-000000-aaaa", copy_under(RULE))
    assert statuses() == {200}

    home.promote(State(home.state().previous, home.state().current))
    assert statuses() == {503}
    assert client.post("/api/events", json=[]).status_code == 200
    with pytest.raises(BundleError, match=r"index --site.*--no-search"):
        app_of(home.path)
    assert app_of(home.path, public=False)[0].test_client().post("/api/events", json=[]).status_code == 200


def test_a_built_in_profile_cannot_say_whose_courses_are_public(copy_of_sample, app_of, stand_in):
    home = Home(copy_of_sample())
    with stand_in(lambda request: one_course(request, {"title": {"en": "Algebra"}})) as url:
        promote(home, "20300101-000000-aaaa", read_site(f"{url}/courses", Settings(site=Site(profile="richie")))[1])
    with pytest.raises(BundleError, match="whose are public"):
        app_of(home.path)

    everything, settings = moocsearch.Search(home.path).search(size=100), home.settings_file.read_text()
    ours = everything.facets["org"][0]
    theirs = next(hit for hit in everything.hits if ours.value not in hit.org)
    home.settings_file.write_text(f'{settings}\n[site]\npublic = ["org:{ours.value}"]')
    client = app_of(home.path)[0].test_client()
    assert client.get("/api/search").json["total"] == ours.count
    assert client.get(f"/api/search?filter=org:{theirs.org[0]}").json["total"] == 0
    assert client.get(f"/api/courses/{theirs.id}").status_code == 404
    assert theirs.id not in client.get(f"/api/suggest?q={theirs.title}").text

    home.settings_file.write_text(f'{settings}\n[site]\npublic = "all"')
    assert app_of(home.path)[0].test_client().get("/api/search").json["total"] == everything.total


def test_required_keys_say_whose_courses_a_site_copy_shows(copy_of_sample, app_of, copy_under):
    home = Home(copy_of_sample("[keys]\nrequired = true"))
    copy = replace(copy_under(RULE), own_rule=False, private_ids=("cs-101",))
    promote(home, "20300101-000000-aaaa", copy)
    client, mint = app_of(home.path)[0].test_client(), moocsearch.keys(home.path).mint

    def ask(url, filters):
        return client.get(url, headers={"Authorization": f"Bearer {mint(filters)}"})

    ours, theirs = ask("/api/search", "all").json["facets"]["org"][:2]
    assert ask("/api/search", [f"org:{theirs['value']}"]).json["total"] == theirs["count"]
    assert (client.get("/api/search").status_code, ask("/api/courses/cs-101", "all").status_code) == (401, 404)

    home.settings_file.write_text(f'{home.settings_file.read_text()}\n[site]\npublic = ["org:{ours["value"]}"]')
    client = app_of(home.path)[0].test_client()
    assert ask("/api/search", "all").json["total"] == ours["count"]
    assert ask("/api/search", [f"org:{theirs['value']}"]).json["total"] == 0
    promote(home, "20300101-000000-bbbb", replace(copy, public=False))
    assert ask("/api/search", "all").status_code == 503


def test_a_course_that_fails_the_rule_is_for_the_proxy_alone(copy_of_sample, app_of, copy_under):
    home = Home(copy_of_sample())
    title = moocsearch.Search(home.path).course("cs-101").title
    promote(home, "20300101-000000-aaaa", replace(copy_under(RULE), private_ids=("cs-101",)))
    client = app_of(home.path)[0].test_client()
    assert {client.get(url).status_code for url in (*PUBLIC, *GUIDES) if "cs-101" in url} == {404}
    for route in ("search", "suggest"):
        assert "cs-101" not in client.get(f"/api/{route}?q={title}").text
    assert LiveSearcher(home, Settings(), for_site=True).current().view.find("cs-101") is not None
