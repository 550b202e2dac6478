"""The learners here are simulated."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from msgspec import structs

import moocsearch
from benchmarks.learners import CLICK, simulate
from course_ranking.request import Request
from feedback_loop.events.log import EventLog
from feedback_loop.events.visits import join
from feedback_loop.judgements import Judgements
from feedback_loop.learning.boosts import learn_boosts
from feedback_loop.learning.candidate import Candidate, Training
from feedback_loop.learning.clicks import fit_clicks
from feedback_loop.learning.examples import Example, results_of
from feedback_loop.learning.judged import split_judged
from feedback_loop.learning.keywords import learn_links, learn_matcher
from feedback_loop.learning.observations import Impression, Session, sessions_of, split_of
from feedback_loop.learning.query_encoder import train_query_encoder
from feedback_loop.learning.recipes import Recipe
from feedback_loop.learning.relevance import train_relevance
from feedback_loop.learning.tuning import export_trainee
from feedback_loop.reports import read_reports
from indexer.progress import Progress
from indexer.revision import forget, revise
from rerank_server.service import Service
from search_core.adapters import shipped_adapter
from search_core.analysis import words
from search_core.bundle import Bundle
from search_core.events import EventRecord, SearchRecord
from search_core.home import Home
from search_core.learned import Learned
from search_core.sample import sample_rows
from search_core.settings import Rerank, Settings, load_settings
from search_service.live import LiveSearcher
from tests.counting import Counting

IN_PROCESS = Settings(rerank=Rerank(in_process=True))
TEXTS = ["programming", "music", "history", "business", "health", "mathematics", "writing", "data science"]


def ids(search, text):
    return [hit.id for hit in search.search(text, group=False).hits]


def run(*arguments):
    return subprocess.run([sys.executable, "-m", "moocsearch", *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def visit(app_of):
    def send(home, grades, count, **habits):
        app, recorder = app_of(home)
        client = app.test_client()
        events = simulate(lambda text: client.get(f"/api/search?q={text}&group=0&facet=").json, grades, count, **habits)
        while batch := list(islice(events, 5000)):
            assert client.post("/api/events", json=batch).status_code == 200
        recorder.flush()

    return send


@pytest.fixture(scope="module")
def contrary(sample_search):
    """Learners who want the fifth result and not the first. An exact title would stay first whatever they want."""
    untitled = [text for text in TEXTS if sample_search.search(text).hits[0].title.lower() != text]
    shown = {text: ids(sample_search, text) for text in untitled}
    return {text: dict.fromkeys(own, 1) | {own[0]: 0, own[4]: 3} for text, own in shown.items() if len(own) > 4}


@pytest.fixture(scope="module")
def taught(copy_of_sample, visit, contrary):
    home = copy_of_sample()
    search = moocsearch.Search(home)
    visit(home, contrary, 3000)
    visit(home, {"guitar chords for zyxwv": {}, "world history": {}}, 60, click=[0.9] * 4, seed=1)
    visit(home, {"music history": {}}, 60, click=[0.9] * 4, client="loner")
    return home, search, moocsearch.refresh(home, progress=(progress := Counting())), progress


def test_a_running_search_learns_what_learners_want(taught, contrary):
    home, search, report, _ = taught
    assert (report.outcome, report.bundle) == ("promoted", Home(home).state().current)
    assert report in read_reports(Home(home), 9)
    places = [[grades.get(one) for one in ids(search, text)].index(3) for text, grades in contrary.items()]
    assert max(places) < 4 and places.count(0) >= len(places) - 1  # one may have started too far behind
    assert ids(search, "Programing")[0] == ids(search, "programming")[0]


def matches(pipeline, text):
    return set(pipeline.rank(Request(text, size=0, group=False)).results.rows.tolist())


def unexpanded(pipeline):
    return pipeline.with_ranking(structs.replace(pipeline.ranking, graph_expansion=0, word_expansion=0))


def test_boosts_move_only_their_own_text_and_with_weights_change_no_match_set(taught):
    served = Candidate(LiveSearcher(Home(taught[0]), load_settings(Home(taught[0]))).current().pipeline)
    boosts = served.learned.boosts
    plain, boosted, weighted = (
        served.having(learned).pipeline
        for learned in (
            Learned(),
            Learned(boosts),
            Learned(boosts, {"bm25": 0.2, "passage_similarity": 5, "log_popularity": 5}),
        )
    )
    for text, is_moved in (("violin", False), ("programming", True)):
        before, after = (one.rank(Request(text)).results.rows.tolist() for one in (plain, boosted))
        assert (before != after) == is_moved
    for text in TEXTS:
        assert matches(weighted, text) == matches(plain, text)


def test_links_and_the_matcher_change_only_the_matches_that_expansion_adds(lesson):
    """These are far wilder than any that a refresh would learn. With no entity linked, a query keeps its own vector."""
    plain = lesson[1].with_ranking(structs.replace(lesson[1].ranking, entities=0))
    chance = np.random.default_rng(0)
    bundle, keys = plain.bundle, list(plain.bundle.keywords.numbers)
    size, calibration = len(bundle.keywords.matcher), bundle.manifest.calibration
    links = {key: {keys[other]: bool(other % 2) for other in chance.integers(len(keys), size=40)} for key in keys}
    layers = (np.linalg.qr(chance.normal(size=(size, size)))[0] * (np.arange(size) < rank) for rank in (4, 32))
    changed = 0
    for layer in layers:
        wild = Candidate(plain).having(Learned(links=links, matcher=layer.astype(np.float32))).pipeline
        for text in TEXTS:
            own, core = matches(wild, text), matches(unexpanded(plain), text)
            added = np.array(sorted(own - core), np.int64)
            nearness = bundle.vectors.passage_similarity(plain.embedder.query(text), added)[1]
            assert own >= core
            assert (nearness >= calibration.threshold - calibration.cosine_spread - 1e-6).all()
            changed += own != matches(plain, text)
    assert changed


def test_the_clients_of_the_final_gate_neither_teach_nor_choose_anything(taught, copy_of_sample, tmp_path):
    log, home = EventLog(Home(taught[0]), Settings()), Home(copy_of_sample())
    settings = load_settings(home)
    pipeline = LiveSearcher(home, settings).current().pipeline
    sessions = sessions_of(join(log.read(SearchRecord), log.read(EventRecord))[0])

    def trained(contrary_split):
        def opposite(session):
            return replace(
                session, seen={key: Impression(one.position, not one.clicked) for key, one in session.seen.items()}
            )

        given = [opposite(one) if split_of(one.client) == contrary_split else one for one in sessions]
        training = Training(given, None, settings, tmp_path, Progress())
        learned = training.train(pipeline)[0].learned
        return training.trials, learned.boosts, learned.factors, learned.links

    usual = trained(None)
    assert trained("test") == usual
    assert trained("validation")[0] != usual[0]


def test_each_step_of_a_refresh_shows_its_progress(taught):
    counted = {what for what, count in taught[3].counts.items() if count}
    assert counted >= {
        "Ranking learners' queries",
        "Fitting the click model",
        "Training the expansion links",
        "Training the semantic matcher",
        "Trying the fusion weights on other clients",
        "Training the boosts",
        "Comparing the candidate with the served bundle",
    }


def test_only_a_text_of_several_clients_in_the_catalogues_words_is_suggested(taught):
    offered = [
        one.text
        for start in ("world h", "music h", "guitar")
        for one in taught[1].suggest(start)
        if one.kind == "query"
    ]
    assert offered == ["world history"]


def test_a_hidden_courses_query_is_not_suggested(taught):
    home, search, *_ = taught
    (popular,) = (one for one in Bundle.current(Home(home)).learned.popular if one.text == "world history")
    (home / "rules.toml").write_text(f'hidden = ["{popular.course}"]')
    offered = [one for one in search.suggest("world h") if one.kind == "query"]
    (home / "rules.toml").unlink()
    assert offered == []


def test_the_same_events_win_nothing_twice_and_outlive_a_reindex_until_forgotten(taught, contrary):
    home, search, *_ = taught
    learned = ids(search, "programming")
    assert moocsearch.refresh(home).outcome == "rejected"
    moocsearch.index(home=home, force=True)
    assert ids(search, "programming") == learned
    assert run("refresh", "--forget", "--home", home).returncode == 0
    assert contrary["programming"][ids(search, "programming")[0]] < 3
    run("rollback", "--home", home)
    assert ids(search, "programming") == learned


def test_judged_queries_can_veto(copy_of_sample, visit, contrary, tmp_path):
    visit(home := copy_of_sample(), contrary, 800)
    firsts = {text: {next(iter(grades)): 3} for text, grades in contrary.items()}
    report = moocsearch.refresh(home, **judged(firsts, tmp_path))
    assert [(one.name, one.won) for one in report.trials[-2:]] == [("held-out events", True), ("judged queries", False)]
    assert (report.outcome, Home(home).state().current) == ("rejected", report.incumbent)


def test_random_clicks_and_a_flood_from_one_client_promote_nothing(copy_of_sample, visit, contrary):
    visit(home := copy_of_sample(), contrary, 1000, click=[0.3] * 4, thumbs=False)
    visit(home, contrary, 2000, fall=0, click=(0, 0, 0, 1), client="flooder")
    assert moocsearch.refresh(home).outcome == "rejected"
    log = EventLog(Home(home), Settings())
    sessions = sessions_of(join(log.read(SearchRecord), log.read(EventRecord))[0])
    assert sum(one.client == log.hashed("flooder") for one in sessions) == len(contrary)


def test_with_too_little_data_it_says_so_and_is_quiet_for_cron(copy_of_sample):
    home = copy_of_sample()
    state, said, quiet = Home(home).state(), run("refresh", "--home", home), run("refresh", "--quiet", "--home", home)
    assert (said.returncode, quiet.returncode, quiet.stdout, quiet.stderr) == (0, 0, "", "")
    assert "Too little data" in said.stdout
    assert Home(home).state() == state
    with Home(home).writing():
        assert run("refresh", "--home", home).returncode == 75


@pytest.fixture(scope="module")
def taste():
    """Grades by popularity alone. Each text finds several courses, since one with nothing to reorder is no evidence."""
    rows = sample_rows()
    ranks = np.argsort(np.argsort([row.get("enrolments") or 0 for row in rows]))
    grades = {row["id"]: int(4 * rank // len(rows)) for row, rank in zip(rows, ranks, strict=True)}
    courses_with = Counter(word for row in rows for word in set(words(row["description"].lower())))
    return {word: grades for word, count in sorted(courses_with.items()) if count >= 4 and len(word) > 4}


def judged(grades, folder):
    (folder / "q.jsonl").write_text("\n".join(json.dumps({"_id": n, "text": t}) for n, t in enumerate(grades)))
    lines = (f"{n}\t{course}\t{grade}\n" for n, own in enumerate(grades.values()) for course, grade in own.items())
    (folder / "g.tsv").write_text("".join(lines))
    return {"queries": folder / "q.jsonl", "qrels": folder / "g.tsv"}


def test_judged_queries_teach_without_any_event(copy_of_sample, taste, tmp_path):
    report = moocsearch.refresh(home := copy_of_sample(), **judged(taste, tmp_path))
    assert (report.outcome, report.events) == ("promoted", 0)
    assert [one.name for one in report.trials][:2] == ["fusion weights", "query encoder"]
    assert Bundle.current(Home(home)).learned.factors["log_popularity"] > 2


def test_the_judged_queries_that_judge_never_teach(taste):
    judgements = Judgements({text: text for text in taste}, taste)
    split = split_judged(judgements)
    assert len(split) == 3 and sorted(key for one in split.values() for key in one.queries) == sorted(taste)
    assert split_judged(judgements.only(list(taste)[:20])) == {}


def test_a_taste_shared_by_all_texts_changes_the_weights(copy_of_sample, visit, taste, monkeypatch):
    monkeypatch.setattr("feedback_loop.learning.candidate.MIN_EXAMPLES", len(taste) + 1)  # adapters take their time
    visit(home := copy_of_sample(), taste, 4000, fall=0.3)
    report = moocsearch.refresh(home)
    assert (report.trials[0].name, report.trials[0].won) == ("fusion weights", True), report.trials[0].detail
    assert Bundle.current(Home(home)).learned.factors["log_popularity"] > 2


def test_the_click_model_tells_a_low_place_from_a_poor_course():
    chance = np.random.default_rng(0)
    grades = chance.integers(4, size=(40, 10))
    clicked = chance.random((150, 40, 10)) < np.array(CLICK)[grades] / np.arange(1, 11)
    sessions = [
        Session(f"{n}", f"{text}", "", {f"{at}": Impression(at, bool(click)) for at, click in enumerate(clicks)})
        for n, texts in enumerate(clicked)
        for text, clicks in enumerate(texts)
    ]
    model = fit_clicks(
        sessions, {(f"{text}", f"{at}"): -0.1 * at for text in range(40) for at in range(10)}, Progress()
    )
    found = [model.judgements[f"{text}"][f"{at}"].grade for text in range(40) for at in range(10)]
    assert model.attention[:10] == pytest.approx(1 / np.arange(1, 11), rel=0.3)
    assert np.corrcoef(found, grades.ravel())[0, 1] > 0.85 > np.corrcoef(clicked.mean(0).ravel(), grades.ravel())[0, 1]


@pytest.fixture(scope="module")
def lesson(copy_of_sample):
    """A pipeline, and an example in which the last five of ten results beat the first five."""
    home = Home(copy_of_sample())
    pipeline = LiveSearcher(home, IN_PROCESS).current().pipeline
    grades = np.repeat([0.0, 3], 5)
    return (
        home,
        pipeline,
        Example(
            results_of(pipeline, "programming", "programming", ()), np.arange(10), grades, grades, np.full(10, 9.0)
        ),
    )


def lead(pipeline, example, part):
    matches = results_of(pipeline, "programming", "programming", example.results.ids).matches
    own = dict(zip(matches.rows.tolist(), matches.parts()[part], strict=True))
    return sum(own[row] * (grade - 1.5) for row, grade in zip(example.rows.tolist(), example.grades, strict=True))


def test_boosts_raise_what_learners_prefer_and_lower_the_rest(lesson):
    _, pipeline, example = lesson
    boosts = learn_boosts(replace(example, surprises=example.grades - 1.5), 1, pipeline.bundle)
    assert [np.sign(boosts[course]) for course in example.results.ids[:10]] == [-1] * 5 + [1] * 5


def test_links_and_the_matcher_turn_expansion_toward_what_learners_prefer(lesson):
    _, pipeline, example = lesson
    plain, examples = Candidate(pipeline), [example] * 4
    links, layer = (
        learn_links(examples, pipeline, Progress()),
        learn_matcher(examples, pipeline.bundle, pipeline.embedder, "cpu", Progress()),
    )
    keywords = plain.having(replace(plain.learned, links=links)).pipeline.bundle.keywords
    assert any(links["programming"].values())
    for other, linked in links["programming"].items():
        assert (keywords.numbers[other] in keywords.neighbours[keywords.numbers["programming"]]) == linked
    matched = plain.having(replace(plain.learned, matcher=layer)).pipeline
    assert lead(matched, example, "expansion") > lead(pipeline, example, "expansion")


def test_adapters_that_a_site_has_trained_serve_everywhere_and_outlive_a_reindex_until_forgotten(lesson, tmp_path):
    home, pipeline, example = lesson
    shipped, service = pipeline.bundle.manifest, Service(home, Settings(), "cpu")
    recipe, examples = Recipe(rate=2e-3, epochs=1, max_examples=400, anchor=0.01), [example] * 400
    starts = [shipped_adapter(card.name) for card in (shipped.embedder, shipped.cross_encoder)]
    trainees = (
        train_query_encoder(examples, pipeline, pipeline.embedder, starts[0], recipe, "cpu", Progress()),
        train_relevance(examples[:25], pipeline, shipped.cross_encoder, starts[1], recipe, "cpu", Progress()),
    )
    models = {one.card.kind: tmp_path / one.card.kind for one in trainees}
    for one in trainees:
        export_trainee(one, "f32", models[one.card.kind])
    revise(home, load_settings(home), pipeline.bundle, pipeline.bundle.learned, models)
    assert moocsearch.index(home=home.path, force=True).embedded == 0
    service.swap_if_changed()

    tuned = LiveSearcher(home, IN_PROCESS).current().pipeline
    texts = [f"{one.title}. {one.description}" for one in map(pipeline.bundle.courses.__getitem__, example.rows)]
    old, new = (one.relevance.scores("programming", texts, 64) @ (example.grades - 1.5) for one in (pipeline, tuned))
    assert new > max(old, 0)
    queries = (one.embedder.query("programming") for one in (pipeline, tuned))
    old, new = (
        tuned.bundle.vectors.passage_similarity(one, example.rows)[0] @ (example.grades - 1.5) for one in queries
    )
    assert new > 0 > old
    assert tuned.bundle.manifest.query_encoder.adapter == service.loaded.card.adapter == "site"
    forget(home, load_settings(home))
    restored = Bundle.current(home).manifest
    assert (restored.query_encoder, restored.cross_encoder) == (shipped.query_encoder, shipped.cross_encoder)
    assert restored.calibration == shipped.calibration


def test_a_refresh_on_a_cluster_keeps_the_index_that_it_shares(cluster, index_rows):
    home = Home(index_rows([{"title": "Violin"}, {"title": "Tax law"}], engine=cluster))
    for _ in range(2):
        forget(home, load_settings(home))
    reply = moocsearch.Search(home.path).search("violin")
    assert (reply.hits[0].title, reply.degraded) == ("Violin", ())
