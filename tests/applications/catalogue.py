"""Part of the sample catalogue, in every state that a course can have. Publishing a Richie page is slow."""

import json
from itertools import cycle

from search_core.sample import SAMPLE_FILE
from tests.applications.sites import STATES, Listing

#: Every course with one of these in its title is archived.
ARCHIVED_SUBJECTS = ("python", "calculus", "mechanics")
UNLISTED = ("Deep Learning", "Econometrics")
#: Open, so that every application shows them.
MISSPELT = {
    "machne lerning": "Machine Learning",
    "fotografy": "Photography: Getting Off Auto",
    "muzik theory": "Music Theory from the First Note",
    "finacial acounting": "Financial Accounting",
    "sychology": "Introduction to Psychology",
}


def _listings():
    rows = [json.loads(line) for line in SAMPLE_FILE.read_text("utf-8").splitlines()]
    for row, state in zip(rows[:72], cycle(["open", "open", "open", *STATES]), strict=False):
        title = row["title"]
        if any(subject in title.lower() for subject in ARCHIVED_SUBJECTS):
            state = "archived"
        elif title in (*UNLISTED, *MISSPELT.values()):
            state = "open"
        yield Listing(row["id"], title, row["description"], row["org"], row["code"], state, title not in UNLISTED)


LISTINGS = {listing.id: listing for listing in _listings()}
ID_OF = {listing.title: listing.id for listing in LISTINGS.values()}
