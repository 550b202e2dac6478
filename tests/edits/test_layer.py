"""A bundle with edits over it answers as a bundle built from the edited source does."""

from random import Random

import pytest

import moocsearch
from course_ranking.request import Request
from es_plugin.engine import EngineQuery

ORGS = ("Hive College", "aardvark academy", "Tinkerfen Institute of Technology", "Zenith School")


def mutated(record, chance):
    choices = {
        "title": lambda: f"{chance.choice(('Applied', 'Unit 10', 'Unit 2', 'zebra'))} {record['title']}",
        "description": lambda: record["description"].split(". ")[-1],
        "org": lambda: chance.choice(ORGS),
        "level": lambda: chance.choice(("Beginner", "Advanced", "Guild", "")),
        "language": lambda: chance.choice(("English", "Welsh")),
        "price": lambda: chance.choice((0, 15, None)),
        "rating": lambda: chance.choice((3.2, 4.9, None)),
        "campus": lambda: chance.choice(("North", "North; Riverside", "Abbey")),
        "start": lambda: f"2027-0{chance.randint(1, 9)}-01",
        "group": lambda: chance.choice(("g1", "g2")),
    }
    return record | {name: choices[name]() for name in chance.sample(sorted(choices), 3)}


@pytest.fixture(scope="module")
def searches(copy_of_sample, records):
    """One that met the edits one by one, one that opened them all at once, and one that indexed their result."""
    chance, final, home = Random(21), dict(records), copy_of_sample()
    live = moocsearch.Search(home)
    for step in range(45):
        key = chance.choice(sorted(final)[:25])
        if step % 6 == 0:
            live.delete(key)
            del final[key]
        else:
            new = f"new-{step}" if step % 4 == 0 else key
            final[new] = mutated(final[key] | {"id": new}, chance)
            live.put(new, final[new])
        live.search("python for beginners", sort=chance.choice(("title", "price", "org", "relevance")))
        live.suggest("in")
    fresh = copy_of_sample()
    moocsearch.index(final.values(), home=fresh)
    return live, moocsearch.Search(home, warm=False), moocsearch.Search(fresh, warm=False)


@pytest.mark.parametrize(
    "filters",
    [(), ("campus:north",), ("-org:Hive College", "price:Free"), ("start:2027-03-01..",), ("level:Advanced",)],
)
@pytest.mark.parametrize("group", [True, False])
def test_filters_and_facets(searches, filters, group):
    facets = ("org", "level", "language", "price", "rating", "campus", "start", "skills")
    *edited, fresh = (one.search(filters=filters, facets=facets, group=group, size=0) for one in searches)
    assert fresh.total
    assert [(reply.total, reply.facets) for reply in edited] == [(fresh.total, fresh.facets)] * 2


@pytest.mark.parametrize("field", ["title", "org", "level", "price", "rating"])
def test_sorts(searches, field):
    live, opened, fresh = (
        [getattr(hit, field) for hit in one.search(sort=field, size=100, group=False).hits] for one in searches
    )
    assert live == opened == fresh


@pytest.mark.parametrize("text", ['"zebra"', '"unit 10"', '"data" -"applied"', '"hive college"', '"linked lists"'])
def test_words(searches, text):
    live, opened, fresh = ({hit.id for hit in one.search(text, size=100, group=False).hits} for one in searches)
    assert live == opened == fresh


def test_every_engine_scores_an_edited_course_as_it_scored_the_stored_one(engine, copy_of_sample, records):
    moocsearch.index(home=(home := copy_of_sample()), engine=engine, refit=engine == "embedded")
    search = moocsearch.Search(home, warm=False)

    def found():
        pipeline = search._live.current().pipeline
        rewrites = (
            pipeline.rank(Request(text)).rewrite for text in ("python data analysis", '"linear algebra" models')
        )
        weights = {"title": 2.0, "body": 1.0, "tags": 0.15}
        vector = pipeline.embedder.query("statistics")
        threshold = pipeline.bundle.manifest.calibration.threshold
        return pipeline.engine.retrieve(
            [EngineQuery(one.clauses[0].slots, weights, vector, threshold) for one in rewrites]
        )

    before = found()
    search.edit(list(records.values())[::2])
    for old, new in zip(before, found(), strict=True):
        assert (old.complete.tolist(), old.near.tolist()) == (new.complete.tolist(), new.near.tolist())
        old_scores, new_scores = (
            dict(zip(one.best.tolist(), one.scores / one.scores[0], strict=True)) for one in (old, new)
        )
        assert new_scores == pytest.approx(old_scores, rel=0.1)  # engines round a long text's length
