"""Our copy keeps up with the site's index."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import moocsearch
from course_ranking.request import Request
from es_plugin.site.copying import copy_courses, present_state
from es_plugin.site.index import open_site_index
from es_plugin.site.profile import load_profile
from indexer.edits.site_changes import follow_site
from search_core.edits.log import EditLog
from search_core.errors import SourceError
from search_core.home import Home
from search_core.settings import Settings, Site
from search_service.live import LiveSearcher
from tests.site_proxy.harness import call, fill
from tests.site_proxy.platforms import COURSES, edx_document, edx_search


def test_every_kind_of_change_alters_the_fingerprint_and_nothing_else_does(cluster):
    index = open_site_index(f"{cluster}/watched", Site(), load_profile("openedx"))
    renamed = [course._replace(title="Renamed") for course in COURSES]
    changes = [
        lambda: fill(cluster, "watched", "openedx"),
        lambda: fill(cluster, "watched", "openedx", renamed),
        lambda: call(cluster, "/watched/_doc/ml?refresh=true", edx_document(COURSES[0]), "PUT"),
        lambda: call(cluster, "/watched/_doc/ml?refresh=true", edx_document(COURSES[0]._replace(listed=False)), "PUT"),
        lambda: call(cluster, "/watched/_doc/bees?refresh=true", method="DELETE"),
    ]
    seen = []
    for change in changes:
        change()
        assert index.fingerprint() not in seen
        seen.append(index.fingerprint())
    call(cluster, "/watched/_forcemerge?max_num_segments=1")
    assert index.fingerprint() == seen[-1]


def test_only_a_change_to_what_is_read_calls_for_a_new_copy(cluster):
    fill(cluster, "edited", "openedx")
    index = open_site_index(f"{cluster}/edited", Site(), profile := load_profile("openedx"))
    copy = copy_courses(index, profile, lambda *_: None)

    def is_stale_after(**fields):
        call(cluster, "/edited/_doc/ml?refresh=true", edx_document(COURSES[0]) | fields, "PUT")
        return present_state(index, profile, copy).digest != copy.digest

    assert not is_stale_after(modes=["verified"], image_url="new.png")
    assert is_stale_after(org="EastX")
    assert is_stale_after(catalog_visibility="none")
    fill(cluster, "edited", "openedx", COURSES[::-1])
    assert present_state(index, profile, copy).digest == copy.digest


def test_a_missing_index_is_named(cluster, tmp_path):
    with pytest.raises(SourceError, match="has no index absent"):
        moocsearch.index(f"{cluster}/absent", home=tmp_path, site="openedx")


def test_the_command_follows_an_alias_swap_with_an_edit_and_a_delete_under_traffic(url_of, serving, tmp_path):
    cluster, done = url_of("opensearch-3"), Event()
    edited = [one._replace(title="Pottery", about="Clay and kilns.") if one.id == "bees" else one for one in COURSES]
    fill(cluster, "live-2", "openedx", [one for one in edited if one.id != "marine"])
    fill(cluster, "live-1", "openedx", alias="live")
    (tmp_path / "moocsearch.toml").write_text("[proxy]\nfollow_seconds = 0.2\ndeadline = 60\n")
    moocsearch.index(f"{cluster}/live", home=tmp_path, site="openedx")

    with serving(tmp_path, "proxy") as proxy, ThreadPoolExecutor() as pool:

        def found(text):
            return call(proxy, "/live/_search", edx_search(text)).ids

        def traffic():
            firsts = []
            while not done.wait(0.05):
                firsts.append(found("machne lerning")[0])
            return firsts

        assert "bees" not in found("potery")
        firsts = pool.submit(traffic)
        try:
            actions = [{"remove": {"index": "live-1", "alias": "live"}}, {"add": {"index": "live-2", "alias": "live"}}]
            assert call(proxy, "/_aliases", {"actions": actions}).status == 200
            assert call(proxy, "/live-1", method="DELETE").status == 200
            for _ in range(600):
                if "bees" in found("potery"):
                    break
                time.sleep(0.5)
        finally:
            done.set()
        assert found("potery")[0] == "bees"
        assert set(firsts.result()) == {"ml"}
    assert Home(tmp_path).state().previous is None  # the changes came as edits
    assert "marine" not in [hit.id for hit in moocsearch.Search(tmp_path).search("marine biology").hits]


def test_a_sites_changes_become_edits_that_keep_its_courses_private_and_overrule_nothing(url_of, tmp_path):
    cluster, home = url_of("opensearch-3"), Home(tmp_path)
    fill(cluster, "followed", "openedx")
    moocsearch.index(f"{cluster}/followed", home=tmp_path, site="openedx")
    search = moocsearch.Search(tmp_path, warm=False)
    assert follow_site(home)
    assert not home.edits_file.exists()

    secret = COURSES[0]._replace(id="secret", title="Falconry", about="Training hawks.", listed=False)
    changed = [one._replace(listed=False) if one.id == "bees" else one for one in COURSES]
    fill(cluster, "followed", "openedx", [*changed, secret])
    assert follow_site(home)
    assert {edit.id: edit.holds for edit in EditLog(home).read()} == {"bees": False, "secret": False}
    assert not {"bees", "secret"} & {hit.id for hit in search.search(size=100).hits}
    for_site = LiveSearcher(home, Settings(), for_site=True).current()
    assert for_site.search(Request("hunting with falcons")).hits[0].id == "secret"

    fill(cluster, "followed", "openedx")
    moocsearch.index(home=tmp_path)
    assert search.course("bees").id == "bees"
