"""A source's own columns: who sees them, and the rules that read them."""

import pytest

import moocsearch
from indexer.progress import Progress
from moocsearch.doctor.examination import examine
from search_core.errors import SourceError
from search_core.home import Home
from tests.homes import copy_home

TOKEN = "sixteen-or-more-characters"
BEES = {"id": "bees", "title": "Beekeeping", "description": "Hives and honey.", "weeks": 4, "org": "Apiary"}
KNOTS = {"id": "knots", "title": "Knots", "description": "Ropes and hitches.", "weeks": 2, "org": "Harbour"}
WASPS = {"id": "wasps", "title": "Beekeeping and Wasps", "description": "Hives, honey and wasps.", "org": "Harbour"}
PRIVATE = {"owner_email": "ann@example.org", "cluster": "rack-seven"}


@pytest.fixture(scope="module")
def first_home(index_rows):
    return index_rows([BEES | PRIVATE, KNOTS | {"owner_email": "bo@example.org"}, WASPS])


@pytest.fixture
def site(first_home, tmp_path, app_of, monkeypatch):
    home = Home(copy_home(first_home, tmp_path / "home"))
    monkeypatch.setenv("MOOCSEARCH_CONSOLE_TOKEN", TOKEN)
    return home, app_of(home.path)[0].test_client()


def found(client, query=""):
    return {hit["id"] for hit in client.get(f"/api/search?{query}").json["hits"]}


def test_a_private_column_is_neither_shown_nor_usable_nor_named(site):
    _, client = site
    pages = ("/", "/?q=honey", "/courses/bees", "/path?target=bees", "/?q=xqzvw", "/?filter=x:y")
    routes = ("search", "search?q=honey&explain=true", "courses/bees", "similar/wasps", "search?sort=x")
    text = "".join(client.get(url).text for url in (*pages, *(f"/api/{route}" for route in routes)))
    assert [word for word in ("owner_email", "example.org", "rack-seven") if word in text] == []
    assert client.get("/api/courses/bees").json["extra"] == {"weeks": 4}
    assert found(client, "filter=weeks:4") == {"bees"}
    for query in ("filter={}:ann@example.org", "facet={}", "sort={}"):
        private, absent = (client.get(f"/api/search?{query.format(name)}") for name in ("owner_email", "ghost"))
        assert (private.status_code, private.text.replace("owner_email", "ghost")) == (400, absent.text)


def test_rules_publish_withhold_and_read_columns(site):
    home, client = site
    home.rules_file.write_text('public_columns = ["Owner Email"]\nprivate_columns = ["weeks"]')
    assert client.get("/api/courses/bees").json["extra"] == {"owner_email": "ann@example.org"}
    assert found(client, "filter=owner_email:bo@example.org") == {"knots"}
    home.rules_file.write_text('hidden_where = ["owner_email:ANN@example.org"]')
    assert found(client) == {"knots", "wasps"}


def test_a_facet_in_the_settings_publishes_its_column(site, app_of):
    home, _ = site
    with home.settings_file.open("a") as file:
        file.write('\n[search]\nfacets = ["owner_email", "cluster"]')
    assert app_of(home.path)[0].test_client().get("/api/search").json["facets"].keys() == {"owner_email"}


def test_index_names_the_public_and_private_columns_and_suggests_publishing_none_of_them(site):
    lines, progress = [], Progress()
    progress.say = lines.append
    moocsearch.index(home=site[0].path, progress=progress)
    public, private, advice = lines[:3]
    assert public.startswith("Public") and public.endswith(": weeks")
    assert private.startswith("Private") and private.endswith(": owner_email, cluster")
    assert 'public_columns = ["COLUMN"]' in advice


@pytest.mark.slow
def test_index_does_not_suggest_publishing_a_title_column_that_it_missed(tmp_path):
    (tmp_path / "courses.csv").write_text("Heading,Summary\nBeekeeping,Hives and honey.\nKnots,Ropes and hitches.\n")
    lines, progress = [], Progress()
    progress.say = lines.append
    moocsearch.index(tmp_path / "courses.csv", home=tmp_path / "home", progress=progress)
    assert lines[0].endswith(": none")
    assert [line for line in lines if "Heading" in line] == [lines[1]]
    assert "public_columns" not in lines[1]


def test_rules_are_applied_anew_to_each_bundle(site, index_rows):
    home, client = site
    home.rules_file.write_text('hidden_where = ["visibility:unlisted"]')
    assert len(found(client)) == 3
    index_rows([BEES | {"visibility": "Unlisted"}, KNOTS | {"visibility": "long " * 50}], home.path)
    assert found(client) == {"knots"}

    with pytest.raises(SourceError, match=r"no column 'visibility'.*'bees'"):
        index_rows([BEES, KNOTS], home.path)
    index_rows([KNOTS, WASPS], home.path)
    assert found(client) == {hit.id for hit in moocsearch.Search(home.path).search().hits} == {"knots", "wasps"}


@pytest.mark.parametrize(
    ("rules", "health", "metric", "verdict", "detail"),
    [
        ('hidden = ["bees"', "degraded", "moocsearch_rules_refused 1.0", "fail", "Unclosed array"),
        ('hidden = ["bess"]\nhidden_where = ["tenant:a"]', "ok", "moocsearch_rules_unmatched 2.0", "warn", "bess"),
    ],
)
def test_a_fault_in_the_rules_shows_everywhere(site, rules, health, metric, verdict, detail):
    home, client = site
    home.rules_file.write_text(rules)
    client.get("/api/search")
    reply = client.get("/healthz")
    assert (reply.json["status"], len(reply.json["warnings"])) == (health, 1)
    assert metric in client.get("/metrics").text
    assert detail in client.get("/console/refreshes", headers={"Authorization": f"Bearer {TOKEN}"}).text
    assert detail not in reply.text + client.get("/console/", headers={"Accept": "text/html"}).text
    finding = next(one for one in examine(home) if one.check == "rules")
    assert finding.status == verdict and detail in finding.message

    home.rules_file.write_text('hidden = ["bees"]')
    assert found(client) == {"knots", "wasps"}
    assert client.get("/healthz").json.keys() == {"status", "bundle", "courses"}


def test_filters_hold_on_every_route(site):
    _, client = site

    def text(route):
        return [client.get(f"/api/{route}{more}").text for more in ("", "&filter=org:Apiary")]

    for route in ("suggest?q=beek", "suggest?q=wasp", "suggest?q=beekeeping+and+wsps", "similar/bees?"):
        whole, filtered = text(route)
        assert "asps" in whole and "asps" not in filtered
    assert "Beekeeping" in text("suggest?q=beek")[1]
    assert client.get("/api/courses/wasps?filter=org:Apiary").status_code == 404
    assert client.get("/api/suggest?q=b&filter=owner_email:a").status_code == 400


@pytest.mark.parametrize(
    "route", ["search", "suggest", "courses/bees", "courses/bees/concepts", "similar/bees", "path", "events"]
)
def test_an_unknown_parameter_is_refused(site, route):
    reply = site[1].open(f"/api/{route}?fliter=org:Apiary", method="POST" if route == "events" else "GET")
    assert reply.status_code == 400 and "'fliter'" in reply.json["error"]["message"]


def test_an_id_that_rows_share_hides_them_all(site, index_rows):
    home, client = site
    home.rules_file.write_text("hidden = [7]")
    index_rows([BEES | {"id": "7"}, WASPS | {"id": "7"}, KNOTS], home.path)
    assert found(client) == {"knots"}
