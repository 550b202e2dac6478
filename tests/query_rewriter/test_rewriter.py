import pytest

from query_rewriter.rewriter import rewrite
from search_core.bundle import Bundle
from search_core.home import Home


@pytest.fixture(scope="module")
def bundle(sample_home):
    home = Home(sample_home)
    return Bundle(home.bundle_folder(home.state().current))


def written(query):
    return [
        "+" * slot.required + "|".join(" ".join(choice.terms) for choice in slot.alternatives) for slot in query.slots
    ]


@pytest.mark.parametrize(
    ("text", "slots"),
    [
        ("the history of art", ["histori", "art"]),
        ("to be", ["to", "be"]),
        ("IT security", ["it", "secur"]),
        ("THE ART", ["art"]),
        ('"deep learning" python', ["+deep learn", "python"]),
        ("“deep learning”", ["+deep learn"]),
        ('deep "learning', ["deep", "learn"]),
        ("python Python pythons ", ["python"]),
        ("operating sys", ["oper", "sys|system"]),
        ("operating sys ", ["oper", "sys"]),
        ("???", []),
    ],
)
def test_text_becomes_slots(bundle, text, slots):
    assert written(rewrite(text, bundle)) == slots


def test_the_models_read_an_unfinished_word_in_full(bundle):
    assert rewrite("linear alg", bundle).text == "linear algebra"
    assert rewrite("java", bundle).text == "java"


@pytest.mark.parametrize("text", ["cs301", "CS-301", "cs 301", "notes for CS 301 please"])
def test_codes_are_found_however_spaced(bundle, text):
    assert rewrite(text, bundle).codes == ("cs301",)
