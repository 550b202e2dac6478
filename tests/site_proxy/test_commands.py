"""`switch`, shadow mode with `replay`, and `profile`."""

import json
import stat
import time

import pytest

import moocsearch
from moocsearch.commands.proxying import profile, switch
from moocsearch.commands.replaying import replay
from search_core.errors import SettingsError, SourceError
from tests.site_proxy.harness import call, proxying
from tests.site_proxy.platforms import COURSES, edx_search

MISSPELT = edx_search("machne lerning")


@pytest.fixture
def site(one_edx):
    yield one_edx
    for name in ("proxy.mode", "shadow.jsonl"):
        (one_edx.home / name).unlink(missing_ok=True)


def test_the_switch_needs_no_restart(site):
    switch("off", site.home)
    assert site.search(MISSPELT).timeless == site.direct(MISSPELT).timeless
    switch("on", site.home)
    assert site.search(MISSPELT).ids[0] == "ml"
    (site.home / "proxy.mode").write_text("of")
    assert not site.search(MISSPELT).rewritten


def test_a_switch_that_no_proxy_would_see_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="--home"):
        switch("off", tmp_path)


def test_shadow_mode_serves_the_original_and_replay_tells_what_would_change(site, capsys):
    switch("shadow", site.home)
    for body in (MISSPELT, {"size": 1}, edx_search("biology")):
        assert site.search(body).timeless == site.direct(body).timeless
    record = site.home / "shadow.jsonl"
    for _ in range(600):
        if record.exists() and record.read_text().count("\n") == 2:
            break
        time.sleep(0.1)
    assert stat.S_IMODE(record.stat().st_mode) == 0o600
    replay(home=site.home)
    report = capsys.readouterr().out
    for line in (
        "Searches rewritten      2",
        "rescued  1 of 1",
        "100%",
        "read as machine learning",
        "Machine Learning",
    ):
        assert line in report


def test_replay_sends_a_files_searches_and_none_of_its_writes(site, tmp_path, capsys):
    requests = [
        {"path": f"/{site.index}/_search", "body": MISSPELT},
        {"path": "/_msearch", "ndjson": [{"index": site.index}, edx_search("biology")]},
        {"path": f"/{site.index}/_delete_by_query?refresh=true", "body": {"query": {"match_all": {}}}},
    ]
    (tmp_path / "requests.jsonl").write_text("\n".join(map(json.dumps, requests)))
    replay([tmp_path / "requests.jsonl"], as_json=True, home=site.home)
    summary = json.loads(capsys.readouterr().out)
    assert (summary["searches"], summary["rescued"], summary["overlap"]) == (2, 1, 1)
    assert site.direct({}).total == len(COURSES)


def test_replay_says_why_a_request_would_pass_through(site, tmp_path, capsys):
    search = f"/{site.index}/_search"
    requests = {
        "not a search": {"path": f"/{site.index}/_refresh"},
        f"index that was read, {site.index}": {"path": "/other/_search", "body": MISSPELT},
        "parameter `scroll`": {"path": f"{search}?scroll=1m", "body": MISSPELT},
        "fits its `match` on title": {"path": search, "body": {"query": {"match": {"title": "bees"}}}},
        "query syntax": {"path": search, "body": edx_search("org:NorthX")},
        "No course matches": {"path": search, "body": edx_search("qzxv wkjq")},
        "`must_not`": {"path": search, "body": {"query": {"bool": {"must_not": MISSPELT["query"]}}}},
    }
    (tmp_path / "requests.json").write_text(json.dumps(list(requests.values())))
    replay([tmp_path / "requests.json"], home=site.home)
    for reason, line in zip(requests, capsys.readouterr().out.splitlines()[:-1], strict=True):
        assert reason in line


@pytest.mark.parametrize("content", ["", "not json", "[1]", '{"body": {}}'])
def test_replay_explains_a_file_that_holds_no_requests(site, tmp_path, content):
    (tmp_path / "requests.json").write_text(content)
    with pytest.raises(SourceError, match="Give"):
        replay([tmp_path / "requests.json"], home=site.home)


def test_a_drafted_profile_works_as_it_is(site, tmp_path, capsys):
    def search(text):
        kinds = ("best_fields", "phrase", "phrase_prefix")
        fields = ["content.display_name^3", "content.short_description"]
        return {
            "query": {
                "bool": {"should": [{"multi_match": {"query": text, "fields": fields, "type": kind}} for kind in kinds]}
            }
        }

    url, home, draft, request = (
        f"{site.cluster}/{site.index}",
        tmp_path / "home",
        tmp_path / "a.toml",
        tmp_path / "a.json",
    )
    request.write_text("{}")
    with pytest.raises(SourceError, match="--text"):
        profile(url, request, home=home)
    request.write_text(json.dumps(search("python")))
    profile(url, request, home=home)
    draft.write_text(capsys.readouterr().out)
    moocsearch.index(url, home=home, site=draft)
    with proxying(home, site.cluster, profile=str(draft)) as (proxy, _):
        assert call(proxy, f"/{site.index}/_search", search("beekeping")).ids[0] == "bees"
