"""Minting, showing and revoking search keys."""

import base64
import hmac
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import jwt
import pytest
from typer.testing import CliRunner

import moocsearch
from moocsearch.cli import app as cli
from search_core.errors import BadRequestError, NoBundleError, SettingsError, UnauthorizedError
from search_core.home import Home
from search_core.restriction import Restriction
from search_core.settings import Search, Settings
from search_service.keys import SECRET_VARIABLE, Keys
from search_service.live import LiveSearcher

TOKEN = "sixteen-or-more-characters"
SITE = "https://learn.example.org"
ADVANCED = ["level:Advanced"]


@pytest.fixture(scope="module")
def home(copy_of_sample):
    return copy_of_sample(f'[server]\nallow_origins = ["{SITE}"]')


@pytest.fixture(scope="module")
def app(home, app_of):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOOCSEARCH_CONSOLE_TOKEN", TOKEN)
        return app_of(home)[0]


@pytest.fixture
def keys(home):
    return moocsearch.keys(home)


@pytest.fixture
def ask(app):
    def get(key, url="/api/search", **headers):
        return app.test_client().get(url, headers={"Authorization": f"Bearer {key}", **headers})

    return get


@pytest.fixture(scope="module")
def advanced(sample_search):
    return sample_search.search(filters=ADVANCED).total


@pytest.fixture
def command(home):
    def run(*arguments):
        return CliRunner().invoke(cli, ["key", "--home", str(home), *arguments], catch_exceptions=False).output

    return run


def test_the_command_prints_only_a_key_and_revokes_it(command, ask, advanced):
    printed = command("--filter", "level:Advanced", "--expires", "2h")
    assert re.fullmatch(r"[\w-]+\.[\w-]+\.[\w-]+\n", printed)
    key, other = printed.strip(), command("--all-courses", "--id", "staff").strip()
    secret = jwt.Key.load(command("--secret").strip(), "HS256")
    assert jwt.decode(key, secret)["exp"] == pytest.approx(time.time() + 7200, abs=60)
    assert ask(key).json["total"] == advanced < ask(other).json["total"]
    command("--revoke", key)
    assert (ask(key).status_code, ask(other).status_code) == (401, 200)
    command("--revoke-id", "staff")
    assert ask(other).status_code == 401
    key = command("--filter", "level:Advanced").strip()
    assert ask(key).status_code == 200
    command("--revoke-all")
    assert (ask(key).status_code, ask(command("--all-courses").strip()).status_code) == (401, 200)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "--filter tenant:a",
        "--filter -tenant:a",
        "--filter price:cheap",
        "--filter level",
        "--filter level:Advanced --all-courses",
        "--all-courses --expires soon",
        "--revoke-all --id staff",
    ],
)
def test_the_command_refuses_what_would_not_work(command, arguments):
    with pytest.raises(BadRequestError):
        command(*arguments.split())


def test_nothing_mistyped_passes_for_revoked(keys, tmp_path):
    with pytest.raises(UnauthorizedError):
        keys.revoke(keys.mint(ADVANCED)[:-5])
    with pytest.raises(NoBundleError):
        moocsearch.keys(tmp_path)


def test_the_documented_ways_to_mint_work(keys, ask, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/keys.md").read_text()
    monkeypatch.setenv(SECRET_VARIABLE, keys.secret())
    python, shell = (re.search(rf"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "bash"))
    for program in ([sys.executable, "-c", python], ["bash", "-c", shell]):
        key = subprocess.run(program, capture_output=True, text=True, check=True).stdout.strip()
        assert keys.verify(key).restriction == Restriction.of(["tenant:a"])
        assert ask(key).status_code == 200
        keys.revoke(key)
        assert ask(key).status_code == 401


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def test_a_bad_key_is_refused_and_never_taken_for_none(keys, ask, app):
    secret, good = keys.secret(), keys.mint(ADVANCED)
    head, _, signature = good.split(".")
    wider = encoded(b'{"filters":"all"}')
    unsigned = encoded(b'{"alg":"none"}')
    not_json = f"{head}.{encoded(b'[')}"
    claims = [{}, {"filter": ADVANCED}, {"filters": []}, {"filters": "level:Advanced"}, {"filters": ["level:"]}]
    claims += [{"filters": ADVANCED} | more for more in ({"exp": 1}, {"exp": "9e9"}, {"nbf": time.time() + 900})]
    for key in (
        *("", "undefined", "é", "a.b.c", good[:-4], good * 100, f"{head}.{wider}.{signature}", f"{unsigned}.{wider}."),
        f"{not_json}.{encoded(hmac.digest(secret.encode(), not_json.encode(), 'sha256'))}",
        jwt.encode({"filters": ADVANCED}, jwt.Key.from_secret("another secret" * 3)),
        keys.mint(ADVANCED, expires=timedelta(seconds=-2)),
        *(jwt.encode(one, jwt.Key.from_secret(secret)) for one in claims),
    ):
        reply = ask(key)
        assert (reply.status_code, reply.json["error"]["code"]) == (401, "unauthorized"), key
    assert app.test_client().get(f"/api/search?key={good}").status_code == 400


def test_a_key_that_was_accepted_still_expires(keys, ask, monkeypatch):
    key, now = keys.mint(ADVANCED, expires=timedelta(minutes=5)), time.time()
    assert ask(key).status_code == 200
    monkeypatch.setattr(time, "time", lambda: now + 360)
    assert ask(key).status_code == 401


def test_another_spelling_of_a_revoked_key_is_refused(keys, ask):
    key = keys.mint(ADVANCED)
    keys.revoke(key)
    assert {ask(one).status_code for one in (f"{key}=", key[:-1] + chr(ord(key[-1]) + 1))} == {401}


def test_faulty_files_and_secrets_fail_closed(tmp_path, monkeypatch):
    keys = Keys(Home(tmp_path))
    with pytest.raises(UnauthorizedError):
        keys.verify(jwt.encode({"filters": "all"}, jwt.Key.from_secret("x" * 32)))
    key = keys.mint(ADVANCED)
    assert (tmp_path / "keys.secret").stat().st_mode & 0o077 == 0
    for name in ("keys.revoked", "keys.secret"):
        (tmp_path / name).write_text("")
        with pytest.raises(SettingsError, match=name):
            keys.verify(key)
    monkeypatch.setenv(SECRET_VARIABLE, "short")
    with pytest.raises(SettingsError, match="too short"):
        Keys(Home(tmp_path))
    monkeypatch.setenv(SECRET_VARIABLE, "x" * 32)
    with pytest.raises(SettingsError, match="restart"):
        Keys(Home(tmp_path)).revoke_all()


def test_a_key_opens_no_console_and_other_logins_are_no_keys(keys, ask, app):
    assert ask(keys.mint("all"), "/console/").status_code == 401
    assert ask(TOKEN).status_code == 200
    assert app.test_client().get("/api/search", auth=("proxy", "login")).status_code == 200


def test_a_key_does_not_show_what_rules_hide(keys, ask, home):
    Home(home).rules_file.write_text('hidden_where = ["level:Advanced"]')
    assert ask(keys.mint(ADVANCED)).json["total"] == 0
    assert ask(keys.mint("all"), "/api/search?filter=level:Advanced").json["total"] == 0
    Home(home).rules_file.unlink()


@pytest.mark.parametrize("url", ["/api/search", "/api/suggest", "/"])
def test_no_shared_cache_may_mix_up_replies(keys, ask, app, url):
    keyed, keyless = ask(keys.mint(ADVANCED), url, Origin=SITE), app.test_client().get(url)
    assert keyed.cache_control.private
    for reply in (keyed, keyless):
        assert {"Authorization", "Cookie", "Origin" if "api" in url else "Accept-Language"} == set(reply.vary)


def test_another_origin_may_send_a_key_and_read_a_refusal(app, ask):
    for url in ("/api/search", "/api/events"):
        assert "Authorization" in app.test_client().options(url, headers={"Origin": SITE}).access_control_allow_headers
    assert ask("wrong", Origin=SITE).access_control_allow_origin == SITE


def test_a_link_moves_its_key_into_a_cookie(keys, app, advanced):
    client, key = app.test_client(), keys.mint(ADVANCED)
    assert client.get("/?key=wrong").status_code == 401
    entry = client.get(f"/?q=a&key={key}&filter=a:b&filter=c:d", headers={"X-Forwarded-Proto": "https"})
    assert (entry.location, entry.cache_control.no_store) == ("/?q=a&filter=a%3Ab&filter=c%3Ad", True)
    cookie = client.get_cookie("moocsearch_key")
    assert (cookie.http_only, cookie.secure, cookie.same_site) == (True, True, "Lax")
    assert client.get("/api/search").json["total"] == advanced
    keys.revoke(key)
    refusal = client.get("/", headers={"Accept": "text/html"})
    assert (refusal.status_code, "You need a new link" in refusal.text) == (401, True)
    assert client.get("/?key=", follow_redirects=True).status_code == 200


def test_the_python_api_checks_its_key_at_every_call(keys, home, advanced):
    key = keys.mint(ADVANCED)
    search = moocsearch.Search(home, warm=False).with_key(key)
    assert search.search().total == advanced
    keys.revoke(key)
    with pytest.raises(UnauthorizedError):
        search.suggest("py")


def test_equal_filters_share_one_view_and_old_views_go(home):
    whole = LiveSearcher(Home(home), Settings(search=Search(cache_tenants=2))).current()
    spellings = [["level:Advanced", "price:free"], ["price: free", "level:Advanced", "price:free"]] * 4
    with ThreadPoolExecutor(8) as pool:
        (first,) = set(pool.map(whole.restricted, map(Restriction.of, spellings)))
    for level in ("Beginner", "Intermediate"):
        whole.restricted(Restriction.of([f"level:{level}"]))
    assert whole.restricted(Restriction.of(spellings[0])) is not first
