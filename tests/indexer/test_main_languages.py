"""Spelling, keyphrases, suggestions, topics and concepts, on an invented catalogue in four languages."""

import shutil
from itertools import product

import pytest

import moocsearch
from moocsearch.web import controls
from query_rewriter.spelling.speller import Speller
from search_core.analysis import fold, words
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.rewrite import Expansion
from search_core.vocabulary import Vocabulary, VocabularyTables
from search_service.reply import RewriteSummary

#: Each language's subjects, the frames of its titles, its description, and the words of those that are no subject.
LANGUAGES = {
    "English": (
        "accounting, organic chemistry, risk management, medieval history, statistics, labour law, databases, geology",
        "{}, {} for engineers, {} in practice",
        "You study {} through worked examples, and then see how it bears on {}.",
        "for in you and on",
    ),
    "French": (
        "comptabilité, chimie organique, gestion des risques, histoire médiévale, statistique, droit du travail, "
        "bases de données, économie",
        "{}, {} pour ingénieurs, {} en pratique",
        "Ce cours présente : {}. Son but est d'être très concret, même sans prérequis, et de mener vers : {}.",
        "ce cours son est être très même sans et de des du pour en",
    ),
    "Spanish": (
        "contabilidad, química orgánica, gestión del riesgo, historia medieval, estadística, derecho laboral, "
        "bases de datos, programación",
        "{}, {} para ingenieros, {} en la práctica",
        "Este curso trata de {}. También verás cómo se aplica, con los ejemplos que son más útiles, a {}.",
        "este curso de del también cómo se con los que son más para en la",
    ),
    "Russian": (
        "бухгалтерия, органическая химия, управление рисками, история средневековья, статистика, трудовое право, "
        "базы данных, программирование",
        "{}, {} для инженеров, {} на практике",
        "Этот курс для всех, кому нужна тема: {}. Если вы уже знаете её, то вас ждёт ещё одна: {}.",
        "этот курс для всех если вы уже её то вас ещё на",
    ),
}


def rows():
    for language, (subjects, titles, description, _) in LANGUAGES.items():
        own = subjects.split(", ")
        for number, ((at, subject), title) in enumerate(product(enumerate(own), titles.split(", "))):
            text = description.format(subject, own[(at + 1 + number % 3) % len(own)])
            yield {"id": f"{language}-{number}", "title": title.format(subject).capitalize(), "description": text}


@pytest.fixture(scope="module")
def home(index_rows):
    return index_rows(list(rows()))


@pytest.fixture(scope="module")
def bundle(home):
    return Bundle.current(Home(home))


@pytest.fixture(scope="module")
def search(home):
    return moocsearch.Search(home)


def language_of(course_id):
    return course_id.partition("-")[0]


def is_in(language, text):
    subjects, titles, description, _ = LANGUAGES[language]
    return set(words(f"{subjects} {titles} {description}".lower())).issuperset(words(text.lower()))


def has_empty_edge(language, text):
    own = words(text.lower())
    return not {own[0], own[-1]}.isdisjoint(LANGUAGES[language][3].split())


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("comptabilté", "comptabilité"),
        ("histoire médiévle", "histoire médiévale"),
        ("gestion des rosques", "gestion des risques"),
        ("l'écnomie", "l'économie"),
        ("programacón", "programación"),
        ("Química orgnáica", "Química orgánica"),
        ("програмирование", "программирование"),
        ("базы даных for engineers", "базы данных for engineers"),
        ("organic chemsitry", "organic chemistry"),
    ],
)
def test_a_slip_is_corrected_in_the_language_of_the_query(search, typed, meant):
    assert search.search(typed).rewrite.corrected == meant


@pytest.mark.parametrize(
    "text",
    [
        *("économies", "comptabilités", "droits du travail", "estadísticas", "статистику"),
        *(
            "estatística",
            "ciência de dados",
            "programação",
            "contabilità",
            "programació",
            "програмування",
            "органічна хімія",
        ),
    ],
)
def test_other_forms_and_related_languages_are_left_alone(search, text):
    assert search.search(text).rewrite.corrected is None


def test_a_word_that_only_hidden_courses_have_is_no_correction(bundle):
    hidden = [course for course in bundle.courses if "comptabilité" in repr(course).lower()]
    assert Speller(bundle, bundle.vocabulary.edited(hidden, ()), ()).correct("comptabilté") is None


def test_a_vocabulary_from_before_it_had_languages_still_corrects(bundle, tmp_path):
    shutil.copytree(bundle.folder / "vocabulary", tmp_path / "vocabulary")
    for file in (tmp_path / "vocabulary").glob("language*"):
        file.unlink()
    vocabulary = Vocabulary(VocabularyTables.read(tmp_path))
    assert not vocabulary.languages
    assert Speller(bundle, vocabulary, ()).correct("organic chemsitry") == "organic chemistry"
    assert vocabulary.languages_of(["chimie"])[vocabulary.position_of("French")].all()


@pytest.mark.parametrize("language", ["French", "Spanish", "Russian"])
def test_keyphrases_neither_begin_nor_end_with_an_empty_word(bundle, language):
    found = {text for course in bundle.courses if language_of(course.id) == language for text in course.keyphrases}
    assert len(found) > 5
    assert [text for text in found if has_empty_edge(language, text)] == []


def test_a_term_may_have_a_stop_word_inside(bundle):
    assert {"gestion des risques", "gestión del riesgo"} <= set(bundle.keywords.texts)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("gestion d", "gestion des risques"), ("риск", "управление рисками"), ("bases de dat", "bases de datos")],
)
def test_terms_are_suggested_whole(search, typed, offered):
    assert offered in [one.text.lower() for one in search.suggest(typed)]


def test_a_term_is_not_suggested_from_its_stop_word(search):
    assert [one.text for one in search.suggest("des") if not fold(one.text).startswith("des")] == []


def test_a_topic_is_named_in_the_language_of_its_courses(bundle):
    labels = {language: set() for language in LANGUAGES}
    for course in bundle.courses:
        labels[language_of(course.id)].add(course.topic)
    assert labels["French"] & {"Chimie", "Chimie organique"}
    assert labels["English"] & {"Chemistry", "Organic Chemistry"}
    assert [label for label in labels["Russian"] if label.isascii()] in ([], [""])


def test_concepts_and_game_cards_are_in_the_language_of_the_course(search, home, app_of):
    client, cards = app_of(home)[0].test_client(), []
    for course in (row["id"] for row in rows() if language_of(row["id"]) == "Russian"):
        cards += [one.label for one in search.concepts(course).expanded]
        cards += client.post("/api/game/rounds", json={"course": course, "client_id": "a"}).json["cards"]
    assert cards
    assert [card for card in cards if not is_in("Russian", card)] == []


@pytest.mark.parametrize(
    ("language", "kept"),
    [
        ("French", ["chimie organique", "économie", "Python"]),
        ("Spanish", ["contabilidad", "Python"]),
        ("English", ["labour law", "Python"]),
        ("German", ["labour law", "Python"]),
    ],
)
def test_related_searches_are_in_the_language_of_the_query(bundle, home, app_of, language, kept):
    texts = ["chimie organique", "labour law", "contabilidad", "économie", "Python"]
    rewrite = RewriteSummary("x", expansions=tuple(Expansion(one, "words", 0.2) for one in texts), language=language)
    with app_of(home)[0].test_request_context():
        assert list(controls.related_searches(controls.Request("x"), rewrite, bundle.vocabulary)) == kept
