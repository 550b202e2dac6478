import pytest

from indexer.compounds import compound_parts


@pytest.mark.parametrize(
    ("word", "language", "parts"),
    [
        ("Klimawandel", "german", "klima wandel"),
        ("Gesundheitspolitik", "german", "gesundheit politik"),
        ("Brückenbau", "german", "bau"),
        ("Wasserkraftwerksplanung", "german", "wasser planung"),
        ("gezondheidszorg", "dutch", "gezondheid zorg"),
        ("arbetsmiljö", "swedish", "arbete miljö"),
        ("klimaforandringer", "danish", "klima forandringer"),
        ("prosjektledelse", "norwegian", "prosjekt ledelse"),
    ],
)
def test_compounds_are_split(word, language, parts):
    assert set(parts.split()) <= set(compound_parts(word, language))


@pytest.mark.parametrize("word", ["Wirtschaft", "Wahrscheinlichkeit", "Verteilungen", "Lehrerinnen", "Haus" * 100])
def test_other_words_stay_whole(word):
    assert compound_parts(word, "german") == ()


def test_english_is_never_split():
    assert compound_parts("database", "english") == ()
