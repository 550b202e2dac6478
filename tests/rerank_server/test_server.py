import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cohere
import msgspec
import numpy as np
import pytest
import urllib3
from msgspec.structs import replace
from scipy.special import expit
from scipy.stats import spearmanr
from sentence_transformers import CrossEncoder

import moocsearch
from indexer.revision import revise
from rerank_server.app import create_app
from rerank_server.service import Service
from search_core.adapters import shipped_adapter
from search_core.bundle import Bundle, model_folder
from search_core.errors import ModelError, SettingsError
from search_core.home import Home
from search_core.inference.card import CARD_FILE
from search_core.inference.device import choose_device
from search_core.inference.lora import merge
from search_core.sample import sample_rows
from search_core.settings import Models, Rerank, Settings
from tests.homes import copy_home

TEXTS = ["Baking bread at home", "Violin lessons for beginners", "Tax law", "Playing string instruments"]
TOKEN = "a-secret=for-the-tests"


@pytest.fixture(scope="module")
def url(serving, sample_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOOCSEARCH_RERANK_TOKEN", TOKEN)
        with serving(sample_home, "rerank-server") as url:
            patch.undo()
            yield url


def post(url, body, token=TOKEN, **headers):
    return urllib3.request("POST", url, json=body, headers={"Authorization": f"Bearer {token}", **headers}, timeout=60)


def test_coheres_own_clients_work(url):
    first = cohere.Client(TOKEN, base_url=url).rerank(
        query="violin", documents=[{"title": text} for text in TEXTS], rank_fields=["title"], return_documents=True
    )
    second = cohere.ClientV2(TOKEN, base_url=url).rerank(
        model="any", query="violin", documents=TEXTS, top_n=2, max_tokens_per_doc=100
    )
    assert [one.index for one in first.results][:2] == [one.index for one in second.results] == [1, 3]
    assert first.results[0].document.title == TEXTS[1]
    assert 1 > second.results[0].relevance_score > second.results[1].relevance_score > 0
    with pytest.raises(cohere.UnauthorizedError):
        cohere.ClientV2("wrong", base_url=url).rerank(model="any", query="violin", documents=TEXTS)


def test_the_tei_shape(url):
    body = {"query": "violin", "texts": TEXTS, "truncate": True, "unknown": 1}
    ranks = post(f"{url}/rerank", body).json()
    raw = post(f"{url}/rerank", body | {"raw_scores": True, "return_text": True, "top_n": 1}).json()
    assert [sorted(rank) for rank in ranks] == [["index", "score"]] * 4
    assert raw == [{"index": 1, "score": raw[0]["score"], "text": TEXTS[1]}]
    assert ranks[0]["score"] == pytest.approx(expit(raw[0]["score"]))
    assert post(f"{url}/rerank", body | {"texts": []}).json() == []


def test_concurrent_requests_rank_as_the_original_model_does_with_its_adapter(url, sample_search):
    model = CrossEncoder(Models().cross_encoder, device="cpu")
    merge(shipped_adapter(Models().cross_encoder), model)
    queries = [row["skills"][0] for row in sample_rows()[::25]]
    calls = [(query, [hit.description for hit in sample_search.search(query, size=20).hits]) for query in queries]
    calls = [call for call in calls if len(call[1]) > 5]
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda call: post(f"{url}/rerank", {"query": call[0], "texts": call[1]}).json(), calls)
    found = [[rank["score"] for rank in sorted(reply, key=lambda rank: rank["index"])] for reply in replies]
    expected = [model.predict([(query, text) for text in texts]) for query, texts in calls]
    assert np.mean([spearmanr(a, b)[0] for a, b in zip(found, expected, strict=True)]) > 0.97


def test_only_health_needs_no_token(url):
    assert urllib3.request("GET", f"{url}/healthz").json()["model"] == Models().cross_encoder
    assert urllib3.request("GET", f"{url}/metrics").status == 401
    assert post(f"{url}/rerank", {"query": "a", "texts": ["b"]}, "wrong").json()["error"]["code"] == "unauthorized"
    post(f"{url}/rerank", {"query": "a", "texts": ["b"]})
    metrics = urllib3.request("GET", f"{url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).data
    assert b"moocsearch_rerank_batch_pairs_count" in metrics


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/rerank", {"query": "a"}, {}, 400),
        ("/rerank", {"query": "a", "texts": [1]}, {}, 400),
        ("/v1/rerank", {"query": "a", "documents": [{"body": "b"}]}, {}, 400),
        ("/v2/rerank", {"query": "a", "documents": ["b"], "top_n": 0}, {}, 400),
        ("/rerank", {"query": "a", "texts": ["b"]}, {"X-Deadline": "soon"}, 400),
        ("/rerank", {"query": "a", "texts": ["b"] * 1001}, {}, 413),
        ("/rerank", {"query": "a", "texts": ["b" * (17 << 20)]}, {}, 413),
        ("/rerank", {"query": "a", "texts": ["word " * 500] * 500}, {"X-Deadline": "0.001"}, 504),
        ("/v3/rerank", {}, {}, 404),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_scored_is_refused_in_our_shape(url, path, body, headers, status):
    response = post(url + path, body, **headers)
    assert (response.status, sorted(response.json()["error"])) == (status, ["code", "message"])


def test_a_very_long_query_and_text_are_cut(url):
    reply = post(f"{url}/v2/rerank", {"query": "violin " * 9000, "documents": ["violin " * 200_000, ""]}).json()
    assert [len(str(one["relevance_score"])) <= 18 for one in reply["results"]] == [True, True]


def test_a_limit_on_documents_leaves_the_query_whole(url):
    query = "which of these many courses would teach a complete beginner to play the violin"
    whole, cut = (
        post(f"{url}/v2/rerank", {"query": query, "documents": [text], **limit}).json()["results"]
        for text, limit in (("violin lessons", {}), ("violin lessons and tax law", {"max_tokens_per_doc": 2}))
    )
    assert whole == cut


def test_a_search_through_the_server_equals_one_in_process(url, sample_home, reranking_home, tmp_path, monkeypatch):
    monkeypatch.setenv("MOOCSEARCH_RERANK_TOKEN", TOKEN)
    home = copy_home(sample_home, tmp_path / "remote")
    (home / "moocsearch.toml").write_text(f'[rerank]\nurl = "{url}"\ntimeout = 30')
    remote, local = (
        one.search("machine learning", explain=True) for one in map(moocsearch.Search, (home, reranking_home))
    )
    assert remote.degraded == ()
    lifts = [{hit.id: hit.explanation["rerank"] for hit in reply.hits[:5]} for reply in (remote, local)]
    assert max(lifts[0].values()) > 0
    assert lifts[0] == pytest.approx(lifts[1], abs=0.15)


@pytest.mark.parametrize("fault", ["slow", "refusing", "garbled", "partial"])
def test_without_its_server_a_search_keeps_the_fused_order_and_is_not_cached(stand_in, sample_home, fault):
    broken, stalled = [True], threading.Event()

    def answer(request):
        if not broken:
            return 200, [{"index": at, "score": at} for at in range(len(msgspec.json.decode(request.body)["texts"]))]
        if fault == "slow":
            stalled.wait(5)
        return {"refusing": (429, {}), "partial": (200, [{"index": 0, "score": 1}])}.get(fault, (200, b"<html>"))

    with stand_in(answer) as url:
        search = moocsearch.Search(sample_home, rerank_url=url)
        reply = search.search("programming", explain=True)
        stalled.set()
        assert reply.degraded == ("rerank",)
        assert [hit.score for hit in reply.hits] == sorted((hit.score for hit in reply.hits), reverse=True)
        assert "rerank" not in reply.hits[0].explanation
        broken.clear()
        deadline = time.monotonic() + 30
        while search.search("programming", explain=True).degraded:
            assert time.monotonic() < deadline
            time.sleep(0.1)


def test_a_full_queue_answers_429_until_there_is_room(sample_home, monkeypatch):
    service = Service(Home(sample_home), Settings(rerank=Rerank(max_waiting=40)), "cpu")
    queue, app, gate = service.loaded.queue, create_app(service, Rerank()), threading.Event()
    infer = queue.runner.infer
    monkeypatch.setattr(queue.runner, "infer", lambda feed: gate.wait() and infer(feed))
    body = {"query": "a", "texts": ["word " * 400] * 100}
    with ThreadPoolExecutor() as pool:
        first = pool.submit(app.test_client().post, "/rerank", json=body)
        while not queue.waiting:
            time.sleep(0.01)
        refused = app.test_client().post("/rerank", json=body)
        gate.set()
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert len(first.result().json) == 100
    assert app.test_client().post("/rerank", json=body | {"texts": ["b"]}).status_code == 200


def test_a_new_bundles_model_takes_over_without_dropping_a_request(index_rows, tmp_path):
    home = index_rows([{"title": "Violin"}])
    service = Service(Home(home), Settings(), "cpu")
    app, before = create_app(service, Rerank()), service.loaded
    # A copy with a shorter limit stands in for a refreshed model.
    bundle = Bundle.current(Home(home))
    model = shutil.copytree(model_folder(bundle.folder, "cross-encoder"), tmp_path / "model")
    card = replace(before.card, max_tokens=128, identity=f"{before.card.identity}-128")
    (model / CARD_FILE).write_bytes(msgspec.json.encode(card))
    revise(Home(home), Settings(), bundle, bundle.learned, {"cross-encoder": model})
    with ThreadPoolExecutor() as pool:
        swap, statuses = pool.submit(service.swap_if_changed), []
        while not swap.done() or len(statuses) < 3:
            statuses.append(app.test_client().post("/rerank", json={"query": "violin", "texts": TEXTS}).status_code)
    assert set(statuses) == {200}
    assert (before.card.max_tokens, service.loaded.card.max_tokens) == (512, 128)


@pytest.mark.slow
def test_a_model_that_is_no_reranker_is_refused_with_the_reason(tmp_path):
    with pytest.raises(ModelError, match="does not give one relevance score"):
        Service(Home(tmp_path), Settings(), "cpu", "sentence-transformers/all-MiniLM-L6-v2")


def test_a_url_with_a_login_is_refused(sample_home):
    with pytest.raises(SettingsError, match="MOOCSEARCH_RERANK_TOKEN"):
        moocsearch.Search(sample_home, rerank_url="http://me:secret@127.0.0.1:1")


def test_asking_for_a_missing_gpu_is_an_error():
    if choose_device("auto") == "cuda":
        pytest.skip("this machine has a GPU")
    with pytest.raises(ModelError, match="no CUDA GPU"):
        choose_device("cuda")
