import json
import socket
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def run(*arguments, **options):
    command = [sys.executable, "-m", "moocsearch", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_index_search_status_and_rollback(tmp_path):
    (tmp_path / "export.csv").write_text(
        "Heading;Blurb;Difficulty\nBeekeeping \x1b[31m;<p>Hives and honey</p>;Introductory\n;;Advanced\nPottery;Clay;\n"
    )
    first = run("index", "export.csv", "--map", "title=Heading", "--map", "description=Blurb", cwd=tmp_path)
    assert "level        <- Difficulty" in first.stdout
    assert "line 3" in first.stdout
    assert "Indexed 2 courses" in first.stdout
    home = tmp_path / "moocsearch-home"

    assert "Nothing has changed" in run("index", "--home", home).stdout
    assert "0 embedded, 2 reused" in run("index", "--force", "--home", home).stdout
    shown = run("search", "honey", "--explain", "--filter", "level:Beginner", "--home", home).stdout
    assert "1. Beekeeping" in shown
    assert "meaning" in shown
    assert "\x1b" not in shown
    reply = json.loads(run("search", "honey", "--json", "--home", home).stdout)
    assert reply["hits"][0]["description"] == "Hives and honey"

    status = json.loads(run("status", "--json", "--home", home).stdout)
    assert (status["bundle"], status["courses"]) == (reply["bundle"], 2)
    assert run("rollback", "--home", home).returncode == 0
    assert f"bundle         {status['previous']}" in run("status", "--home", home).stdout


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["search", "art"], "moocsearch index"),
        (["serve"], "moocsearch index"),
        (["status"], "moocsearch index"),
        (["rollback"], "moocsearch index"),
        (["index"], "Name a file"),
        (["index", "missing.csv"], "Check the path"),
        (["index", "missing.csv", "--map", "title"], "FIELD=COLUMN"),
        (["evaluate", "--queries", "missing", "--qrels", "missing"], "Check the path"),
    ],
)
def test_a_fault_is_one_line_with_a_remedy(tmp_path, arguments, remedy):
    result = run(*arguments, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert remedy in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_taken_port_is_named(sample_home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", taken.getsockname()[1], "--home", sample_home)
    assert result.returncode == 1
    assert "Choose another --port" in result.stderr


def test_the_demo_never_replaces_a_real_catalogue(tmp_path):
    (tmp_path / "moocsearch.toml").write_text("[source]\npaths = ['ours.csv']")
    assert "holds your own catalogue" in run("demo", "--home", tmp_path).stderr


def test_evaluate_reports_baselines_and_ablations(sample_home, tmp_path):
    (tmp_path / "queries.tsv").write_text("q1\tastronaut\nq2\tbaking bread\nq3\tviolin lessons\nq4\tungraded\n")
    (tmp_path / "qrels").write_text("q1 0 astr-100 3\nq2 0 life-205 3\nq3 0 mus-110 3\nq3 0 mus-210 2\n")
    result = run(
        "evaluate", "--queries", "queries.tsv", "--qrels", "qrels", "--json", "--home", sample_home, cwd=tmp_path
    )
    report = json.loads(result.stdout)
    ndcg = {system["name"]: system["ndcg"] for system in report["systems"]}
    assert report["queries"] == 3
    assert ndcg["moocsearch"] > ndcg["without meaning"] > ndcg["substring"]
    assert ndcg["reference stack"] > ndcg["substring"]
    assert {"stock search", "without coverage", "without title signal"} <= ndcg.keys()


def test_a_sites_private_courses_are_not_served(tmp_path):
    (tmp_path / "moocsearch.toml").write_text("[site]\nprofile = 'moodle'")
    result = run("serve", "--port", "0", "--home", tmp_path)
    assert result.returncode == 1
    assert "only some of the site's users" in result.stderr
