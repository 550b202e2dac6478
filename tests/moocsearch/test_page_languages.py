"""The learners' pages in other languages: which one is chosen, and how it behaves in Chromium."""

import re
from urllib.parse import quote

import pytest
from babel.messages.pofile import read_po, write_po
from playwright.sync_api import expect

from moocsearch.web.po_files import SHIPPED
from search_core.errors import SettingsError

MARKUP = "\"'><img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


def add_language(home, name, rewrite):
    """A simulated translation, with every message rewritten by rule."""
    with (SHIPPED / "messages.pot").open("rb") as file:
        catalog = read_po(file, name)
    for message in list(catalog)[1:]:
        plural = message.pluralizable
        message.string = [rewrite(message.id[1])] * catalog.num_plurals if plural else rewrite(message.id)
    (folder := home / "locales" / name / "LC_MESSAGES").mkdir(parents=True)
    with (folder / "messages.po").open("wb") as file:
        write_po(file, catalog)


def in_arabic_letters(text):
    letters = str.maketrans("abcdefghijklmnopqrstuvwxyz", "ابتثجحخدذرزسشصضطظعغفقكلمنه")
    return re.sub(
        r"\{\w+\}|[^{]+", lambda part: part[0] if "{" in part[0] else part[0].lower().translate(letters), text
    )


@pytest.fixture(scope="module")
def home(copy_of_sample):
    home = copy_of_sample()
    add_language(home, "ar", in_arabic_letters)
    add_language(home, "nl", lambda text: MARKUP + text)
    for name in "pt_BR", "zh", "zh_Hant":
        add_language(home, name, str)
    return home


@pytest.fixture(scope="module")
def client(app_of, home):
    return app_of(home)[0].test_client()


@pytest.fixture(scope="module")
def site(serving, home):
    with serving(home) as url:
        yield url


@pytest.fixture(scope="module")
def course(sample_search):
    return quote(sample_search.search("deep learning").hits[0].id)


@pytest.fixture(scope="module")
def paths(course):
    return [
        "/?q=pyhton+for+beginners&filter=price:Free",
        "/?q=violin&filter=level:None",
        f"/courses/{course}?",
        "/path?",
        f"/path?target={course}",
        f"/game?course={course}",
        "/courses/none?",
    ]


@pytest.mark.parametrize(
    ("query", "header", "tag"),
    [
        ("", "", "en"),
        ("", "fr-CA, en;q=0.8", "fr"),
        ("", "de, fr;q=0.5, es;q=0.7", "es"),
        ("", "en-US, fr;q=0.9", "en"),
        ("", "fr;q=0, *", "en"),
        ("", ";;q=x, ../fr", "en"),
        ("", "pt-PT", "pt-BR"),
        ("", "zh-TW", "zh-Hant"),
        ("", "zh-CN", "zh"),
        ("lang=ES-mx", "fr", "es"),
        ("lang=de", "fr", "fr"),
    ],
)
def test_the_url_chooses_and_then_the_browser(client, query, header, tag):
    reply = client.get(f"/?{query}", headers={"Accept-Language": header})
    assert f'<html lang="{tag}" dir="ltr">' in reply.text
    assert reply.headers["Content-Language"] == tag


def test_every_page_names_its_language_and_keeps_the_urls(client, paths):
    for path in paths:
        reply = client.get(f"{path}&lang=fr", headers={"Accept": "text/html"})
        assert '<html lang="fr"' in reply.text
        assert "Accept-Language" in reply.vary
        assert [url for url in re.findall(r'<a [^>]*href="(/[^"]*)"', reply.text) if "lang=fr" not in url] == []
        assert reply.text.count("<form") == reply.text.count('name="lang" value="fr"')
        assert "lang=fr" not in client.get(path, headers={"Accept": "text/html", "Accept-Language": "fr"}).text


def test_what_is_no_language_tag_is_not_passed_on(client):
    assert "onerror" not in client.get("/path", query_string={"lang": MARKUP}).text


def test_the_api_stays_in_english(client):
    assert "no course" in client.get("/api/courses/none", headers={"Accept-Language": "fr"}).json["error"]["message"]


def test_a_setting_fixes_the_language(app_of, copy_of_sample):
    home = copy_of_sample('[server]\nlanguage = "es"')
    page = app_of(home)[0].test_client().get("/?lang=fr", headers={"Accept-Language": "en"}).text
    assert '<html lang="es"' in page
    assert "<title>Buscador de cursos</title>" in page
    settings = home / "moocsearch.toml"
    settings.write_text(settings.read_text().replace('"es"', '"de"'))
    with pytest.raises(SettingsError, match="Use one of en, es, fr"):
        app_of(home)


def test_scripts_keep_the_language_of_the_url(visit, site):
    page = visit(site, "/?lang=fr", failing=True)
    page.get_by_label("Rechercher des cours").fill("violin")
    expect(page.locator("#status")).to_contain_text("cours pour « violin »")
    page.get_by_role("option").filter(has=page.locator("[data-kind=course]")).first.click()
    expect(page.get_by_role("heading", name="À propos de ce cours")).to_be_visible()
    page.get_by_role("link", name="Retour aux résultats").click()
    page.get_by_role("button", name="Pertinent", exact=True).first.click()
    expect(page.get_by_text("Merci")).to_be_visible()
    page.route("**/?*", lambda route: route.abort())
    page.get_by_label("Trier par").select_option("title")
    expect(page.get_by_role("alert")).to_contain_text("Le site est injoignable")


def test_the_game_counts_in_the_browsers_language(visit, site, course):
    page = visit(site, f"/game?course={course}", locale="fr-FR")
    expect(page.locator("#total")).to_have_text("Total : 0 point")
    for at, label in enumerate(["Valider 1 signalement", "Valider 2 signalements"]):
        page.locator("#cards button").nth(at).click()
        expect(page.locator("#submit")).to_have_text(label)
    page.locator("#submit").click()
    expect(page.locator("#why")).to_contain_text("cartes de contrôle")


def test_markup_in_a_translation_or_a_query_stays_text(visit, site, paths):
    page = visit(site, failing=True)
    for path in *paths, f"/?q={quote(MARKUP)}", f"/path?goal={quote(MARKUP)}&known={quote(MARKUP)}":
        page.goto(f"{path}&lang=nl")
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        assert page.locator("img, [onerror]").count() == 0


def test_a_right_to_left_page_is_the_mirror_image(visit, site):
    page = visit(site, "/?q=python", locale="ar")
    facets, card, thumbs = (page.locator(one).first.bounding_box() for one in ("#facets", ".card", ".card .thumbs"))
    assert facets["x"] > card["x"] + card["width"]
    assert thumbs["x"] + thumbs["width"] <= page.locator(".card h3").first.bounding_box()["x"] + 1


@pytest.mark.parametrize("locale", ["fr", "es", "ar"])
def test_every_page_fits_a_phone(visit, site, paths, locale):
    page = visit(site, failing=True, locale=locale, **PHONE)
    for path in paths:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
