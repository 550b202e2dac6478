"""A correction uses only the catalogue's words, and needs evidence."""

import random

import pytest
from rapidfuzz.distance import OSA

from query_rewriter.spelling.error_model import log_probability
from query_rewriter.spelling.language_model import LanguageModel
from query_rewriter.spelling.speller import Speller
from search_core.analysis import fold, words
from search_core.bundle import Bundle
from search_core.home import Home


@pytest.fixture(scope="module")
def bundle(sample_home):
    return Bundle.current(Home(sample_home))


@pytest.fixture(scope="module")
def correct(bundle):
    return Speller(bundle, bundle.vocabulary, ()).correct


def test_a_correction_has_only_words_of_the_catalogue(bundle, correct):
    vocabulary, chance = bundle.vocabulary, random.Random(0)
    common = [word for word, share in zip(vocabulary.words, vocabulary.general, strict=True) if share > 1e-5]
    written = []
    for word in chance.sample([word for word in common if len(word) > 5], 300):
        at = chance.randrange(1, len(word) - 1)
        written += words(correct(word[:at] + word[at] + word[at:]) or "")
    assert len(written) > 50
    assert [word for word in written if not vocabulary.count(fold(word))] == []


def test_a_word_that_only_hidden_courses_have_is_no_correction(bundle, correct):
    hidden = [course for course in bundle.courses if "violin" in repr(course).lower()]
    assert correct("vioiln") == "violin"
    assert Speller(bundle, bundle.vocabulary.edited(hidden, ()), ()).correct("vioiln") is None


def test_a_likelier_word_that_the_catalogue_lacks_keeps_out_a_worse_one(bundle, correct):
    assert not bundle.vocabulary.count("banking")
    assert (correct("bakign"), correct("bnaking")) == ("baking", None)


def test_the_rest_of_the_text_is_corrected_around_such_a_word(correct):
    assert correct("carpetry and pyhton") == "carpetry and python"


@pytest.mark.parametrize("name", ["nuxt", "capcut", "haxe", "dask", "vray", "typst", "eviews", "bryology", "termux"])
@pytest.mark.parametrize("frame", ["{}", "learn {}", "{} for beginners"])
def test_names_and_rare_subjects_that_the_catalogue_lacks_stay(correct, name, frame):
    assert correct(frame.format(name)) is None


@pytest.mark.parametrize(
    ("typed", "meant"), [("jaba", "java"), ("exel", "excel"), ("guitsr", "guitar"), ("biolagy", "biology")]
)
def test_a_commonplace_edit_is_corrected_without_context(correct, typed, meant):
    assert correct(typed) == meant


def test_a_stressed_vowel_is_mistaken_less_often_than_an_unstressed_one():
    assert log_probability("tast", "test") < log_probability("contast", "contest")


def test_a_correction_keeps_to_the_language_of_the_query(correct):
    assert correct("analyse de donees") == "analyse de données"
    assert correct("tresorrerie") == "trésorerie"
    assert correct("tresorrerie for beginners") is None


def test_an_english_word_does_not_take_the_accents_of_its_french_twin(bundle, correct):
    assert bundle.vocabulary.spellings["revolution"] == "révolution"
    assert correct("revolutoin") == "revolution"


@pytest.mark.parametrize("edits", [1, 2])
@pytest.mark.parametrize("typed", ["a", "dta", "musik", "lerning", "programing", "x" * 200])
def test_every_word_of_the_catalogue_within_the_edits_is_near(bundle, typed, edits):
    vocabulary = bundle.vocabulary
    used = list(filter(str.isalpha, vocabulary.commonest(len(vocabulary.words))))
    model = LanguageModel(vocabulary)
    near = {vocabulary.words[number] for number in model.near(typed, edits, 100_000)}
    assert near.intersection(used) == {word for word in used if 0 < OSA.distance(typed, word) <= edits}
