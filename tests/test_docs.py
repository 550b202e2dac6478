import json
import re
from pathlib import Path

import msgspec
import pytest

from moocsearch.cli import app
from moocsearch.web.openapi import describe_api
from search_core.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_settings_page_has_every_setting_with_its_default():
    sections = (ROOT / "docs/settings.md").read_text().split("\n## ")[1:]
    documented = {
        section.split()[0]: {key: json.loads(value) for key, value in re.findall(r"\| `(\w+)` \| `(.+?)` \|", section)}
        for section in sections
    }
    assert documented == json.loads(msgspec.json.encode(Settings()))


def test_every_api_route_is_described_and_documented(sample_home, app_of):
    rules = app_of(sample_home)[0].url_map.iter_rules()
    routes = {
        re.sub("<.*?>", "{id}", rule.rule)
        for rule in rules
        if rule.endpoint.startswith(("api.", "edits.", "events.", "health", "metrics"))
    }
    assert {route for route in routes if "openapi" not in route} == describe_api()["paths"].keys()
    page = (ROOT / "docs/searching.md").read_text()
    assert [route for route in routes if f"{route}`" not in page] == []


def test_every_command_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    names = [command.callback.__name__.replace("_", "-") for command in app.registered_commands]
    assert [name for name in names if f"moocsearch {name}" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
