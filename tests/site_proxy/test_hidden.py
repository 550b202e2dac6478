"""The operator's hidden courses, which the site's own clause would find."""

import pytest

from course_ranking.pipeline import Pipeline
from tests.site_proxy.harness import call
from tests.site_proxy.platforms import PLATFORMS, edx_search


@pytest.fixture
def hiding():
    files = []

    def hide(site, rules):
        files.append(site.home / "rules.toml")
        files[-1].write_text(rules)

    yield hide
    for file in files:
        file.unlink()


def test_it_is_not_found_whatever_becomes_of_our_ranking(one_edx, hiding, monkeypatch):
    body = edx_search("beekeeping")
    assert "bees" in one_edx.search(body).ids
    hiding(one_edx, 'hidden = ["bees"]')
    assert "bees" not in one_edx.search(body).ids
    assert "bees" not in one_edx.search(body | {"sort": ["_doc"], "search_after": [-1]}).ids
    several = call(one_edx.proxy, f"/{one_edx.index}/_msearch", [{}, body])
    assert several.json["responses"][0]["status"] == 200 and b'"bees"' not in several.content

    monkeypatch.setattr(Pipeline, "rank", lambda *_, **__: 1 / 0)
    reply = one_edx.search(edx_search("Beekeeping"))
    assert reply.label == "applied=none; reason=fault" and "bees" not in reply.ids
    assert "bees" in one_edx.search({"query": {"ids": {"values": ["bees"]}}}).ids


def test_it_is_not_counted_in_global_facets(site_of, url_of, hiding):
    site, body = site_of(url_of("opensearch-3"), "richie"), PLATFORMS["richie"].search("biology")

    def counts(reply):
        facets = reply.json["aggregations"]["all_courses"].values()
        return reply.total, sum(facet["doc_count"] for facet in facets if isinstance(facet, dict))

    total, count = counts(site.search(body))
    hiding(site, 'hidden = ["cells"]')
    reply = site.search(body)
    assert reply.rewritten and counts(reply) == (total - 1, count - 1)
