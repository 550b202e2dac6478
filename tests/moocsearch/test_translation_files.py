"""The pages' .po files, shipped and an operator's, and the words and figures that follow a language."""

import re
import tomllib
from pathlib import Path

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po
from markupsafe import Markup

from moocsearch.web.direction import direction
from moocsearch.web.labels import Labels
from moocsearch.web.po_files import SHIPPED, load_languages
from search_core.columns import BANDS, DERIVED_FIELDS, LABEL_FIELDS, NUMBER_FIELDS
from search_core.course import AVAILABILITIES, LEVELS, Course
from search_core.errors import SettingsError
from search_core.settings import Server

WEB = SHIPPED.parent


def messages(path):
    with path.open("rb") as file:
        return {message.id: message for message in read_po(file, abort_invalid=True) if message.id}


@pytest.fixture(scope="module")
def extracted():
    mappings = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["tool"]["babel"]["mappings"]
    methods, options = [(one["pattern"], one["method"]) for one in mappings], {one["pattern"]: one for one in mappings}
    return {found[2] for found in extract_from_dir(WEB, methods, options, DEFAULT_KEYWORDS | {"plural_forms": (1, 2)})}


@pytest.fixture
def languages(tmp_path):
    """By tag, after an operator has added these files."""

    def load(**files):
        for name, content in files.items():
            (folder := tmp_path / name / "LC_MESSAGES").mkdir(parents=True)
            (folder / "messages.po").write_bytes(content if isinstance(content, bytes) else content.encode())
        return {language.tag: language for language in load_languages(tmp_path)}

    return load


def test_the_template_file_is_up_to_date(extracted):
    assert messages(SHIPPED / "messages.pot").keys() == extracted, "Run scripts/messages"


@pytest.mark.parametrize("folder", [one for one in SHIPPED.iterdir() if one.is_dir()], ids=lambda folder: folder.name)
def test_a_shipped_language_translates_every_message(extracted, folder):
    own = messages(folder / "LC_MESSAGES/messages.po")
    done = {key for key, one in own.items() if not one.fuzzy and all(one.string if one.pluralizable else [one.string])}
    assert done == extracted
    assert not list(folder.rglob("*.mo"))


def test_built_in_names_are_messages(extracted, languages):
    fields = map(Labels(languages()["en"]).field_name, (*LABEL_FIELDS, *NUMBER_FIELDS, *DERIVED_FIELDS))
    assert {*fields, *LEVELS, *AVAILABILITIES, *BANDS["price"], Server().title} <= extracted


@pytest.mark.parametrize("template", sorted(WEB.glob("templates/*.html")), ids=lambda path: path.name)
def test_a_template_has_no_words_outside_messages(template):
    unspoken = r"\{% block skip_to %\}\w+|\{#.*?#\}|\{%.*?%\}|\{\{.*?\}\}|<code>.*?</code>"
    html = re.sub(unspoken, "", template.read_text(), flags=re.DOTALL)
    spoken = re.findall(r'(?:aria-label|placeholder|title|alt)="([^"]*)"', html)
    assert re.findall(r"[A-Za-z]+", " ".join([re.sub(r"<[^>]*>", " ", html), *spoken])) == []


@pytest.mark.parametrize(
    ("field", "value", "french", "spanish"),
    [
        ("level", "Beginner", "Débutant", "Principiante"),
        ("level", "Search", "Search", "Search"),
        ("org", "Free", "Free", "Free"),
        ("availability", "Upcoming", "À venir", "Próximamente"),
        ("language", "German, Elvish", "Allemand, Elvish", "Alemán, Elvish"),
        ("rating", "4.5..", "4,5 et plus", "4,5 o más"),
        ("popularity", "10000..", "10\u202f000 et plus", "10.000 o más"),
        ("price", "..49.5 EUR", "Jusqu’à 49,50\xa0€", "Hasta 49,50\xa0€"),
        ("price", "Paid in CHF", "Payant en CHF", "De pago en CHF"),
        ("duration", "..6 weeks", "Jusqu’à 6\xa0semaines", "Hasta 6 semanas"),
        ("start_date", "2027-03", "mars 2027", "marzo de 2027"),
        ("start_date", "2027-01-05", "5 janvier 2027", "5 de enero de 2027"),
        ("start_date", "2027-02-31", "2027-02-31", "2027-02-31"),
        ("year", "..2024", "Jusqu’à 2024", "Hasta 2024"),
    ],
)
def test_values_follow_the_language(languages, field, value, french, spanish):
    loaded = languages()
    assert [Labels(loaded[tag]).value_name(field, value) for tag in ("fr", "es")] == [french, spanish]


def test_prices_and_plurals_follow_the_language(languages):
    loaded = languages()
    course = Course("id", "title", price=1200.5, currency="EUR")
    assert [Labels(loaded[tag]).price(course) for tag in ("en", "fr")] == ["€1,200.50", "1\u202f200,50\xa0€"]
    none = [loaded[tag].plural_html("{count} point", "{count} points", 0) for tag in ("en", "fr", "es")]
    assert none == ["0 points", "0 point", "0 puntos"]


def test_a_script_gets_a_form_for_each_plural_category(languages):
    forms = ["{count} балл", "{count} балла", "{count} баллов"]
    entry = 'msgid "{count} point"\nmsgid_plural "{count} points"\n'
    russian = languages(ru=entry + "".join(f'msgstr[{n}] "{form}"\n' for n, form in enumerate(forms)))["ru"]
    found = russian.plural_forms("{count} point", "{count} points")
    assert [found[category] for category in ("one", "few", "many")] == forms


def test_an_operator_overrides_single_messages(languages):
    unfinished = """
#, fuzzy
msgid "Sort"
msgstr "Brouillon"

msgid "{count} run"
msgid_plural "{count} runs"
msgstr[0] ""
msgstr[1] ""
"""
    loaded = languages(
        fr=f'\ufeffmsgid "Search"\nmsgstr "Trouver"\n{unfinished}',
        fr_CA='msgid "Campus"\nmsgstr "Pavillon"\n',
        en='msgid "Organisation"\nmsgstr "School"\n',
    )
    for french in loaded["fr"], loaded["fr-CA"]:
        assert [french.gettext("Search"), french.gettext("Sort")] == ["Trouver", "Trier"]
        assert french.plural_html("{count} run", "{count} runs", 2) == "2 sessions"
    assert Labels(loaded["fr-CA"]).field_name("campus") == "Pavillon"
    assert Labels(loaded["en"]).field_name("org") == "School"


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("french", "", "not named after a language"),
        ("de", 'msgid "Page {page}"\nmsgstr "Seite {seite}"', r"line 1: .* Use \{page\}"),
        ("de", 'msgid "Page {page}"\nmsgstr "Seite {page.__class__}"', "other placeholders"),
        ("de", "Search = Suchen", "cannot be read"),
        ("de", 'msgid "Back"\nmsgstr "Zurück"'.encode("latin-1"), "UTF-8"),
        ("de", 'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural=n;\\n"', "Plural-Forms"),
        ("de", 'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural=open(n);\\n"', "cannot be read"),
    ],
)
def test_a_faulty_file_is_refused_in_one_line(languages, name, content, complaint):
    with pytest.raises(SettingsError, match=complaint) as refusal:
        languages(**{name: content})
    assert "\n" not in str(refusal.value)


def test_only_a_templates_own_markup_enters_a_message(languages):
    german = languages(de='msgid "{name}: {value}"\nmsgstr "<i>{name}\\" %s {value}"')["de"]
    filled = german.html("{name}: {value}", name="<u>{value}\\1", value=Markup("<b>x</b>"))
    assert filled == "&lt;i&gt;&lt;u&gt;{value}\\1&#34; %s <b>x</b>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Python للمبتدئين من الصفر", "rtl"), ("שלום and other Hebrew greetings", "ltr"), ("Économie", "auto")],
)
def test_text_runs_the_way_of_most_of_its_words(text, expected):
    assert direction(text) == expected
