"""What a site's owner would check, asked of the real application with and without the proxy."""

from collections import Counter
from functools import partial
from types import SimpleNamespace

import pytest

from tests.applications.catalogue import ARCHIVED_SUBJECTS, ID_OF, LISTINGS, MISSPELT, UNLISTED
from tests.applications.sites import SITES, Listing

EDX = [name for name in SITES if name.startswith("edx")]
VIEWS = [("richie", None), *((name, view) for name in EDX for view in ("course_discovery", "course_list_search"))]
#: Each has matches by its words and more by its meaning, from several organisations.
BROAD = ("programming", "history of science", "mathmatics for beginners")
ALL = 100


@pytest.fixture(params=SITES)
def site(request, site_named):
    return site_named(request.param)


@pytest.fixture(params=VIEWS, ids=lambda pair: "-".join(filter(None, pair)))
def page(request, site_named):
    """One search page of a site: `own` searches without the proxy, and `ours` through it."""
    name, view = request.param
    site, options = site_named(name), {"view": view} if view else {}
    return SimpleNamespace(
        own=partial(site.direct.search, **options),
        ours=partial(site.proxied.search, **options),
        facets_ignore_text=request.param == ("edx-elasticsearch", "course_list_search"),
    )


def test_misspellings_are_rescued(page):
    def missed(search):
        return [text for text, title in MISSPELT.items() if ID_OF[title] not in search(text, size=3).ids]

    assert missed(page.own)
    assert missed(page.ours) == []


def test_with_the_switch_off_the_site_answers_as_before(site):
    texts = [*MISSPELT, *BROAD]
    own = [site.direct.search(text) for text in texts]
    site.switch("off")
    try:
        assert [site.proxied.search(text) for text in texts] == own
    finally:
        site.switch("on")
    assert [site.proxied.search(text) for text in texts] != own


@pytest.mark.parametrize("subject", ARCHIVED_SUBJECTS)
def test_archived_courses_that_lead_their_subject_stay_on_top(site_named, subject):
    richie = site_named("richie")
    titled = {key for key, listing in LISTINGS.items() if subject in listing.title.lower().split()}
    leading = set(richie.direct.search(subject, size=len(titled) + 1).ids) & titled
    assert leading
    assert leading <= set(richie.proxied.search(subject, size=len(titled)).ids)


def test_a_course_that_is_first_for_its_title_stays_first(site):
    first = [title for title, key in ID_OF.items() if site.direct.search(title, size=1).ids == [key]]
    assert len(first) > len(LISTINGS) / 3
    assert [title for title in first if site.proxied.search(title, size=1).ids != [ID_OF[title]]] == []


def test_nothing_that_the_site_found_is_lost(page):
    for text in BROAD:
        own = page.own(text, size=ALL).ids
        assert set(own) <= set(page.ours(text, size=ALL).ids)
    assert page.own(BROAD[0]).ids


def test_a_course_that_the_site_hides_stays_hidden(page):
    shown = set(page.own("", size=ALL).ids)
    hidden = [listing for key, listing in LISTINGS.items() if key not in shown]
    assert set(UNLISTED) <= {listing.title for listing in hidden}
    found = {key for listing in hidden for key in page.ours(listing.title, size=ALL).ids}
    assert found
    assert found <= shown


def test_totals_facets_and_filters_agree(page):
    text = BROAD[-1]
    whole = page.ours(text, size=ALL, facets=True)
    by_org = Counter(LISTINGS[key].org for key in whole.ids)
    assert whole.total == len(set(whole.ids)) > page.own(text).total
    assert whole.orgs == (page.own(text).orgs if page.facets_ignore_text else by_org)
    assert len(by_org) > 1
    for org, count in by_org.most_common(2):
        narrowed = page.ours(text, size=ALL, org=org)
        assert narrowed.total == count
        assert set(narrowed.ids) == {key for key in whole.ids if LISTINGS[key].org == org}


@pytest.mark.parametrize("name", EDX)
def test_the_catalogue_page_still_offers_the_other_organisations(site_named, name):
    search = partial(site_named(name).proxied.search, BROAD[-1], view="course_list_search")
    offered = search().orgs
    assert len(offered) > 1
    assert search(org=next(iter(offered))).orgs == offered


def test_richies_availability_filter_holds(site_named):
    richie = site_named("richie")
    found = richie.proxied.search("calculas", size=ALL, availability="archived").ids
    assert ID_OF["Calculus I: Rates of Change"] in found
    assert {LISTINGS[key].state for key in found} <= {"archived", "archived, open"}


def test_pages_join_up(page):
    for text in BROAD:
        whole = page.ours(text, size=ALL)
        pages = [page.ours(text, size=3, page=number) for number in range(min(4, whole.total // 3 + 1))]
        assert len(pages) > 1
        assert [key for one in pages for key in one.ids] == whole.ids[:12]
        assert {one.total for one in pages} == {whole.total}


def test_browsing_is_untouched(page):
    own = page.own("", size=ALL, facets=True)
    assert own.ids
    assert page.ours("", size=ALL, facets=True) == own


def test_a_course_that_our_copy_lacks_is_first_for_its_title(site):
    """Each title is near to courses that the copy does have."""
    titles = ["Machine Learning for Farmers", "Advanced Spanish Conversation", "Programming Puzzles in Java"]
    new = [
        Listing(f"new-{number}", title, "A new course, with a project each week.", "Marrowlight College")
        for number, title in enumerate(titles)
    ]
    site.proxied.publish(*new)
    try:
        for search in (site.direct.search, site.proxied.search):
            assert [search(listing.title).ids[0] for listing in new] == [listing.id for listing in new]
    finally:
        for listing in new:
            site.proxied.withdraw(listing.id)


def test_a_withdrawn_course_goes_though_our_copy_has_it(site):
    text, title = list(MISSPELT.items())[-1]
    listing = LISTINGS[ID_OF[title]]
    assert listing.id in site.proxied.search(text, size=ALL).ids
    site.proxied.withdraw(listing.id)
    try:
        assert listing.id not in site.proxied.search(text, size=ALL).ids
    finally:
        site.proxied.restore(listing)
    assert listing.id in site.proxied.search(text, size=ALL).ids


def test_the_site_rebuilds_its_index_through_the_proxy(site):
    before = {text: set(site.proxied.search(text, size=ALL).ids) for text in MISSPELT}
    site.proxied.rebuild(list(LISTINGS.values()))
    assert {text: set(site.proxied.search(text, size=ALL).ids) for text in MISSPELT} == before
    assert {text: set(site.direct.search(text, size=ALL).ids) for text in MISSPELT} != before


@pytest.mark.parametrize("name", EDX)
def test_studios_clean_up_finds_only_the_deleted_course(site_named, name):
    site = site_named(name)
    key = site.direct.key_of(ID_OF["Machine Learning"])
    assert site.proxied.call("to_clean_up", key) == site.direct.call("to_clean_up", key) == [key]


def test_richies_autocomplete_is_untouched(site_named):
    richie = site_named("richie")
    own = richie.direct.reply("get", "courses/autocomplete/", {"query": "mach"})
    assert [course["title"] for course in own] == ["Machine Learning"]
    assert richie.proxied.reply("get", "courses/autocomplete/", {"query": "mach"}) == own
