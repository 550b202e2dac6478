"""The operator's pins, boosts and experiments, through the proxy."""

import pytest

from feedback_loop.experiments import control
from search_core.experiment import Change
from search_core.home import Home
from search_core.rules import Rule
from tests.site_proxy.harness import Site, proxying
from tests.site_proxy.platforms import COURSES, ORGS, PLATFORMS, edx_search


@pytest.mark.parametrize("profile", ["openedx", "richie"])
def test_pins_boosts_and_hiding_for_one_query_hold(site_of, url_of, profile):
    site, search = site_of(url_of("opensearch-3"), profile), PLATFORMS[profile].search
    plain = site.search(search("machine learning")).ids
    last = next(one for one in COURSES if one.id == plain[-1])
    (rules := site.home / "rules.toml").write_text(
        '[[rule]]\naction = "pin"\ncourses = ["bees"]\nquery_has = "learning"\n'
        f'[[rule]]\naction = "boost"\ncourses = ["{last.id}"]\nby = 15\n'
        '[[rule]]\naction = "hide"\ncourses = ["bees"]\nquery = "beekeeping"\n'
    )
    try:
        ruled = site.search(search("machine learning")).ids
        assert ruled[0] == "bees" and last.id in ruled[1:3] and len(plain) > 2
        assert "bees" not in site.search(search("beekeeping")).ids
        assert "bees" in site.search(search("beekeeping hives")).ids
    finally:
        rules.unlink()


def test_an_experiment_interleaves_first_pages_and_later_ones_join_up(one_edx):
    logged, home, text = [], Home(one_edx.home), "learning"
    home.rules_file.write_text('hidden = ["pilot"]')  # which the site filters out, and so would split the first pair
    served = one_edx.search(edx_search(text, size=100))
    favoured = next(one.org for one in COURSES if one.id == served.ids[0]) == ORGS[0]
    control.start(home, Change(added=(Rule("boost", where=(f"org:{ORGS[favoured]}",), by=15),)))
    try:
        with proxying(home.path, one_edx.cluster, record=logged.append) as (proxy, _):
            site, firsts = Site(one_edx.cluster, one_edx.index, home.path, proxy), set()
            for _ in range(20):
                first = site.search(edx_search(text, size=3))
                credits = logged[-1].query_attributes.experiment.credits
                assert (credits[0] < 0) == (first.ids[0] == served.ids[0]) and sum(credits) == 0
                site.search(edx_search(text, size=3))  # another learner's
                later = site.search(edx_search(text, size=100, **{"from": 3}))
                assert sorted(first.ids + later.ids) == sorted(served.ids)
                assert (first.total, first.json["aggregations"]) == (served.total, served.json["aggregations"])
                firsts.add(first.ids[0])
            assert len(firsts) == 2
            for _ in range(20):
                site.search(edx_search(text, size=100, sort=["_doc"]))
            assert not logged[-1].query_attributes.experiment.credits
    finally:
        home.experiments_file.unlink()
        home.rules_file.unlink()
