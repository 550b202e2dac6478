import random

import pytest

from query_rewriter.rewriter import Rewriter
from search_core.errors import BadRequestError
from search_core.settings import Ranking


@pytest.fixture(scope="module")
def rewrite(sample_search):
    rewriter = sample_search._live.current().pipeline.rewriter
    return lambda text, **options: rewriter.rewrite(text, Ranking(phrases=0), [], **options)


def written(clause):
    slots = [
        "+" * slot.required + "?" * slot.optional + "|".join(" ".join(choice.terms) for choice in slot.alternatives)
        for slot in clause.slots
    ]
    return ", ".join([*slots, *(f"-({written(other)})" for other in clause.excluded)])


@pytest.mark.parametrize(
    ("text", "clauses"),
    [
        ("the history of art", ["histori, art"]),
        ("to be or not to be", ["not"]),
        ("IT security", ["it, secur"]),
        ("THE ART", ["art"]),
        ('"deep learning" python', ["+deep learn, python"]),
        ("“deep learning”", ["+deep learn"]),
        ('deep "learning', ["deep, learn"]),
        ("python Python pythons ", ["python"]),
        ("operating sys", ["oper, sys|system"]),
        ("operating sys ", ["oper, sys"]),
        ("???", []),
        ("research and development", ["research, develop"]),
        ("python AND music", ["+python, +music"]),
        ("linear algebra OR violin", ["linear, algebra", "violin"]),
        ("guitar or violin", ["guitar", "violin"]),
        ("(python OR java) AND web", ["+python, +web", "+java, +web"]),
        ("python OR java -web", ["python, -(+web)", "java, -(+web)"]),
        ("python NOT music theory", ["python, -(+music theori)"]),
        ("python NOT music web", ["python, web, -(+music)"]),
        ('python -"deep learning"', ["python, -(+deep learn)"]),
        ("art NOT (music OR film)", ["art, -(music), -(film)"]),
        ("art -(music -film)", ["art, -(music, -(+film))"]),
        ("art - music", ["art, music"]),
        ("self-taught cs -229", ["self, taught, cs, 229"]),
        ("NOT python", ["-(+python)"]),
        ("(AND", []),
        ("OR python AND", ["python"]),
        ("((python) music", ["python, music"]),
        ("python for beginners", ["python, ?beginn"]),
        ("IT for beginners", ["it, ?beginn"]),
        ("art -3d", ["art, -(+3d)"]),
        ("python NOT (free)", ["python, -(free)"]),
        ("free python in spanish", ["python"]),
    ],
)
def test_text_becomes_clauses(rewrite, text, clauses):
    assert list(map(written, rewrite(text).clauses)) == clauses


def test_no_run_of_operators_is_an_error(rewrite):
    chance, pieces = random.Random(0), ["AND", "OR", "NOT", "-", "(", ")", '"', "art", "c++", "*", "free", "not", "or"]
    for _ in range(500):
        text = "".join(chance.choice(pieces) + chance.choice(["", " "]) for _ in range(chance.randint(1, 9)))
        assert all(clause.slots or clause.excluded or not clause.text for clause in rewrite(text).clauses)


def test_too_many_alternatives_are_refused(rewrite):
    with pytest.raises(BadRequestError, match="too many alternatives"):
        rewrite(" ".join(f"(a{n} OR b{n})" for n in range(40)))


def test_the_models_read_an_unfinished_word_in_full(rewrite):
    assert rewrite("linear alg").text == "linear algebra"
    assert rewrite("java").text == "java"


@pytest.mark.parametrize("text", ["cs301", "CS-301", "cs 301", "notes for CS 301 please"])
def test_codes_are_found_however_spaced(rewrite, text):
    assert rewrite(text).clauses[0].codes == ("cs301",)


@pytest.mark.parametrize(
    ("text", "corrected"),
    [
        ("Organic Chemestry", "Organic Chemistry"),
        ("pyhton -javscript", "python -javascript"),
        ("linearalgebra", "linear algebra"),
        ("photo graphy basics", "photography basics"),
        ("machine leaning", "machine learning"),
        ("musik theory, part 2!", "music theory, part 2!"),
    ],
)
def test_slips_are_corrected(rewrite, text, corrected):
    assert rewrite(text).corrected == corrected
    assert rewrite(text, spell=False).corrected is None


@pytest.mark.parametrize(
    "text",
    [
        *('"organic chemestry"', "cs 302", "mth101", "node.jss", "HBase", "PYTN basics", "statis*", "linear alg"),
        *("ergodic theory", "leaning tower", "tort", "xqzvw blorptang", "don't panic", "colour theory"),
        *("aprender a cocinar", "histoire de la musique", "einfuhrung in die physik", "програмирование"),
    ],
)
def test_codes_quotes_rare_words_and_other_languages_are_left_alone(rewrite, text):
    assert rewrite(text).corrected is None


def test_one_slip_is_read_differently_in_two_contexts(rewrite):
    assert (rewrite("xash tables").corrected, rewrite("xash flow").corrected) == ("hash tables", "cash flow")


@pytest.mark.parametrize(
    ("text", "preferences"),
    [
        ("free python for beginners", [("price:Free", "python for beginners"), ("level:Beginner", "free python")]),
        ("history in Spanish", [("language:Spanish", "history")]),
        ("python not for data science", [("data science", "python")]),
        ("advanced violin", [("level:Advanced", "violin")]),
        *(
            (text, [])
            for text in ("free will", "gluten free baking", "sugar-free cakes", '"free" jazz', "learn Spanish")
        ),
        *((text, []) for text in ("sauces in French cooking", "why we do not sleep", "not for profit accounting")),
        ("Cooking Without Recipes", []),
    ],
)
def test_preferences_are_recognised_and_can_be_removed(rewrite, text, preferences):
    assert [(one.filter or one.avoid, one.without) for one in rewrite(text).preferences] == preferences


def test_alternatives_may_not_multiply_a_long_text(sample_search):
    alternatives = "(python OR java) (web OR data OR games) (basics OR projects OR testing OR design)"
    assert sample_search.search(f"{alternatives} for beginners").total
    with pytest.raises(BadRequestError, match="multiplied out"):
        sample_search.search(f"{alternatives} {'history of music ' * 4}")


@pytest.mark.parametrize("lang", ["", "en", "fr"])
def test_warming_changes_no_rewrite(sample_search, lang):
    pipeline, chance = sample_search._live.current().pipeline, random.Random(0)
    cold, warm = (Rewriter(pipeline.view, pipeline.rewriter.rules) for _ in range(2))
    warm.warm()
    known = [*pipeline.view.vocabulary.commonest(3000), *["de", "la", "cours", "pythn", "Data", "été"] * 100]
    for text in (" ".join(chance.sample(known, chance.randint(1, 4))) for _ in range(200)):
        assert warm.rewrite(text, Ranking(), [], lang=lang) == cold.rewrite(text, Ranking(), [], lang=lang)
