"""Typed columns on the search page."""

import re
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest


@pytest.mark.parametrize(
    ("field", "value", "name"),
    [
        ("duration", "..6 weeks", "Up to 6 weeks"),
        ("hours", "20 hours..", "20 hours and up"),
        ("start_date", "2027-03", "March 2027"),
        ("start_date", "2027-01-05..2027-03-31", "5 January 2027 to 31 March 2027"),
        ("start_time", "17:00..", "From 17:00"),
        ("org", "Ready...", "Ready..."),
    ],
)
def test_ranges_and_dates_are_put_in_words(english, field, value, name):
    assert english.value_name(field, value) == name


def test_the_page_offers_ranges_and_sorts_and_keeps_an_exclusion(serving, index_rows):
    rows = [
        {"title": f"Pottery {n}", "duration": f"{n} weeks", "start_date": f"2031-0{1 + n % 3}-10"} for n in range(1, 21)
    ]
    query = urlencode({"filter": ["duration:..4 weeks", "-Start_Date:2031-02"]}, doseq=True)
    with serving(index_rows(rows)) as url, urlopen(f"{url.rstrip('/')}/?{query}") as reply:
        page = reply.read().decode()
    assert "<strong>2 courses</strong>" in page
    assert re.search(r'value="duration:\.\.4 weeks"[^>]* checked>\s*<span dir="auto">Up to 4 weeks', page)
    assert 'type="hidden" form="search" name="filter" value="-start_date:2031-02"' in page
    assert "Remove filter Start date: not February 2031" in page
    assert ">Shortest</option>" in page
    assert ">Earliest start</option>" in page
