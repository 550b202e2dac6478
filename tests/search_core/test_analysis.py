import unicodedata

import pytest

from search_core.analysis import WORD, code_key, with_each_word, words, words_with_starts
from search_core.analyzer import Analyzer

terms = Analyzer().terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C, C++ and C#", ["c", "c++", "and", "c#"]),
        ("C/C++11", ["c", "c++", "11"]),
        (".NET, ASP.NET, net zero", [".net", "asp", ".net", "net", "zero"]),
        ("CS229 HTML5", ["cs", "229", "html", "5"]),
        ("3D CO2 B2B", ["3d", "co2", "b2b"]),
        ("機械学習", ["機械", "械学", "学習"]),
        ("Python入門", ["python", "入門"]),
        ("हिन्दी", ["हिन्दी"]),
        ("??? --- ...", []),
    ],
)
def test_text_becomes_terms(text, expected):
    assert terms(text) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Électromagnétisme", "electromagnetisme"),
        (unicodedata.normalize("NFD", "Électromagnétisme"), "ELECTROMAGNETISME"),
        (unicodedata.normalize("NFD", "データ"), "データ"),
        ("Ｐｙｔｈｏｎ", "python"),
        ("algorithms", "algorithm"),
        ("women’s", "women"),
        ("optimisation", "optimization"),
        ("Problem-Solving", "problem solving"),
        ("программирования", "программирование"),
        ("Straße", "strasse"),
    ],
)
def test_spellings_agree(one, other):
    assert terms(one) == terms(other)


def test_marks_that_make_another_letter_stay():
    assert terms("йод") != terms("иод")
    assert terms("バス") != terms("パス")


def test_codes_have_one_key():
    assert {code_key(code) for code in ("CS229", "cs 229", "CS-229", "CS  229")} == {"cs229"}


def test_the_stemmer_is_a_choice():
    assert Analyzer("none").terms("algorithms") == ["algorithms"]
    assert Analyzer("spanish").terms("canciones") == Analyzer("spanish").terms("canción")


@pytest.mark.parametrize(
    "pair",
    """city/cities movie/movies box/boxes cache/caches church/churches class/classes virus/viruses hero/heroes
    database/databases API/APIs topic/topics women/women’s Café/cafes optimisation/optimizations R&D/r-and-d
    программирования/программирование""".split(),  # noqa: SIM905
)
def test_exact_forms_ignore_case_accents_plurals_and_ampersands(pair):
    one, other = map(Analyzer().exact_terms, pair.split("/"))
    assert one == other != ()


@pytest.mark.parametrize(
    "pair", ["animation/animal", "anime/animals", "universe/universities", "market/marketing", "new/news", "ten/tense"]
)
def test_exact_forms_tell_words_apart(pair):
    one, other = map(Analyzer().exact_terms, pair.split("/"))
    assert one != other


def test_a_language_without_plural_rules_keeps_its_plurals_together():
    assert Analyzer("spanish").exact_terms("canciones") == Analyzer("spanish").exact_terms("canción")


@pytest.mark.parametrize("text", ["", " ", "art", " Deep  learning ", "a\tb", "women's C++ cs229", "été 機械"])
def test_every_way_to_split_a_text_finds_the_words_of_the_pattern(text):
    assert words(text) == WORD.findall(text)
    assert list(words_with_starts(text)) == [(word[0], word.start()) for word in WORD.finditer(text)]
    assert with_each_word(text, "<{}>".format) == WORD.sub(r"<\g<0>>", text)
