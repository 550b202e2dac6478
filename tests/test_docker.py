"""What can be known of the images and compose files with no Docker."""

import configparser
import re
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest
import typer
import yaml
from werkzeug.test import Client

from es_plugin.local.node import free_port
from moocsearch.cli import app
from rerank_server.app import create_app
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.sample import SAMPLE_FILE
from search_core.settings import Settings
from tests.site_proxy.harness import call, proxying

ROOT = Path(__file__).parents[1]
DOCKER = ROOT / "docker"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()
STAGES = {re.match(r"\S+ AS (\S+)", text)[1]: text for text in re.split("(?m)^FROM ", DOCKERFILE)[1:]}
OVERRIDES = sorted(DOCKER.glob("compose.*.yaml"))
GIVEN = {"SITE_URL": "http://cluster:9200", "SITE_INDEX": "course_info", "SITE_PROFILE": "openedx"}
PORTS = {"serve": Settings().server.port, "proxy": Settings().proxy.port, "rerank-server": Settings().rerank.port}


def read(path):
    text = re.sub(r"\$\{(\w+)(?::?[-?]([^}]*))?\}", lambda found: GIVEN.get(found[1], found[2]), path.read_text())
    return yaml.safe_load(text.replace(" !override", ""))


@pytest.fixture(params=[None, *OVERRIDES], ids=lambda path: path.name if path else "compose.yaml")
def project(request):
    base, override = read(DOCKER / "compose.yaml"), read(request.param) if request.param else {}
    for name, service in override.get("services", {}).items():
        base["services"][name] = base["services"][name] | service
    base["volumes"] |= override.get("volumes", {})
    return base


@pytest.fixture(scope="module")
def health_of(sample_home, app_of):
    card = Bundle.current(Home(sample_home)).manifest.cross_encoder
    applications = {
        "serve": app_of(sample_home)[0],
        "rerank-server": create_app(Mock(device="cpu", loaded=Mock(card=card)), Settings().rerank, "a token"),
    }

    def health(command, path):
        if command != "proxy":
            return Client(applications[command]).get(path).json
        with proxying(sample_home, f"http://127.0.0.1:{free_port()}", loaded=False) as (url, _):
            return call(url, path, method="GET").json

    return health


def ours(project):
    return [service for service in project["services"].values() if "build" in service]


def parse(arguments):
    name, *rest = arguments
    return typer.main.get_command(app).commands[name].make_context(name, rest).params


def test_every_command_parses(project):
    for service in ours(project):
        parse(service["command"])


@pytest.mark.parametrize(("target", "command"), [("complete", "demo"), ("serving", "serve")])
def test_each_image_serves_without_root(target, command):
    stage = STAGES[target]
    arguments = yaml.safe_load(re.search("^CMD (.+)", stage, re.MULTILINE)[1])
    assert (arguments[0], parse(arguments)["host"]) == (command, "0.0.0.0")
    assert re.findall("^USER (.+)", stage, re.MULTILINE) == ["10001"]


def test_the_default_image_is_the_complete_one():
    assert list(STAGES)[-1] == "complete"


def test_the_scripts_that_build_an_image_enter_it():
    scripts = {f"!{name}" for name in re.findall(r"scripts/[\w-]+", DOCKERFILE)}
    assert scripts <= set((ROOT / ".dockerignore").read_text().split())


def test_each_server_can_be_reached_and_is_asked_for_its_health(project, health_of):
    for service in ours(project):
        if port := PORTS.get(name := service["command"][0]):
            probe = urlsplit(service["healthcheck"]["test"][-1])
            assert parse(service["command"])["host"] == "0.0.0.0"
            assert probe.port == port
            assert service.get("ports", []) in ([], [f"127.0.0.1:{port}:{port}"])
            assert health_of(name, probe.path)["status"] in ("ok", "passing")


def test_volumes_and_dependencies_resolve(project):
    services = project["services"]
    for service in services.values():
        for source in (volume.split(":")[0] for volume in service.get("volumes", ())):
            assert source in project["volumes"] or DOCKER.joinpath(source).samefile(SAMPLE_FILE.parent)
        for name, wait in service.get("depends_on", {}).items():
            if wait["condition"] == "service_healthy":
                assert "healthcheck" in services[name]
            else:
                assert "restart" not in services[name]
        assert ("restart" in service) == ("healthcheck" in service)
    assert set(re.findall(r"http://([a-z]+):", str(services))) <= {*services, "cluster"}


def test_all_share_one_home_and_the_first_index_reads_the_sample():
    project = read(DOCKER / "compose.yaml")
    home, cache = (re.search(rf"MOOCSEARCH_{name}=(\S+)", DOCKERFILE)[1] for name in ("HOME", "CACHE"))
    assert all({f"home:{home}", f"models:{cache}"} <= set(service["volumes"]) for service in ours(project))
    assert list(parse(project["services"]["index"]["command"])["sources"]) == [f"/catalogue/{SAMPLE_FILE.name}"]


def test_nothing_is_public_and_no_secret_has_a_default(project):
    for service in project["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        secrets = [name for name in service.get("environment", ()) if name.endswith(("TOKEN", "PASSWORD", "KEY"))]
        assert not any(service["environment"][name] for name in secrets)


def test_every_package_enters_the_image():
    (setup := configparser.ConfigParser()).read(ROOT / "setup.cfg")
    packages = {f"!{name.rstrip('*')}" for name in setup["options.packages.find"]["include"].split()}
    assert packages <= set((ROOT / ".dockerignore").read_text().split())
