"""The language of courses and of queries, and what follows from it."""

import pytest

import moocsearch
from indexer.detection import with_languages, written_languages
from query_rewriter.language import LanguageDetector, QueryLanguage
from search_core.course import Course
from search_core.errors import BadRequestError

DESCRIBED = {
    "English": "Write your first programs in Python, with variables, loops and functions.",
    "French": "Écrivez vos premiers programmes en Python, avec des variables, des boucles et des fonctions.",
    "Spanish": "Escribe tus primeros programas en Python, con variables, bucles y funciones.",
    "Russian": "Напишите свои первые программы на Python: переменные, циклы и функции.",
    "German": "Schreiben Sie Ihre ersten Programme in Python, mit Variablen, Schleifen und Funktionen.",
}
ROWS = [
    *({"id": name, "title": "Python", "description": text, "level": "Beginner"} for name, text in DESCRIBED.items()),
    {"id": "bees", "title": "Beekeeping", "description": "Keep a healthy hive through the year.", "price": 0},
    {"id": "sql", "title": "Databases", "description": "Design tables and query them.", "level": "Advanced"},
    {"id": "stated", "title": "Pottery", "description": "Shape and glaze your own bowls.", "language": "it"},
]


@pytest.fixture(scope="module")
def home(index_rows):
    return index_rows(ROWS)


@pytest.fixture(scope="module")
def search(home):
    return moocsearch.Search(home).search


@pytest.fixture(scope="module")
def detector(sample_search):
    return sample_search._live.current().pipeline.rewriter.detector


def test_the_facet_and_the_filter_cover_every_course_and_a_stated_language_stays(search):
    counts = {one.value: one.count for one in search().facets["language"]}
    assert counts == dict.fromkeys(DESCRIBED, 1) | {"English": 3, "Italian": 1}
    assert [hit.id for hit in search(filters=["language:French"]).hits] == ["French"]


@pytest.mark.parametrize(
    ("title", "description", "language"),
    [
        ("Tai Chi", "", "English"),
        ("Kung Fu II", "Same as KIN 201.", "English"),
        ("Bonjour la France", "Learn to greet people, order a meal and ask the way in everyday French.", "English"),
        ("Business English", "Apprenez à mener une réunion et à rédiger vos courriels en anglais.", "French"),
        ("机器学习", "", "Chinese"),
    ],
)
def test_a_short_or_mixed_text_among_english_courses(title, description, language):
    courses = [Course("a", title, description), Course("b", "Python", DESCRIBED["English"])]
    assert with_languages(courses, written_languages(courses, "en"))[0].language == language


@pytest.mark.parametrize(
    "text",
    ["machine learning", "pyhton for beginers", "kubernetes", "node.js", "α decay", "résumé writing", "Ada Lovelace"],
)
def test_english_with_slips_names_and_symbols_is_not_foreign(detector, text):
    assert detector.detect(text) == QueryLanguage("English", is_foreign=False)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("chimie organique", "French"),
        ("comptabilite", "French"),
        ("liderazgo", "Spanish"),
        ("Geschichte", "German"),
        ("python для анализа", "Russian"),
        ("історія", "Ukrainian"),
        ("经济学", "Chinese"),
        ("はじめての統計", "Japanese"),
        ("الكيمياء", "Arabic"),
        ("ქიმია", ""),
        ("Wahrscheinlichkeitsrechnungsaufgaben", ""),
    ],
)
def test_a_word_or_two_is_foreign_even_from_an_english_browser(detector, text, language):
    assert detector.detect(text) == detector.detect(text, "en") == QueryLanguage(language, is_foreign=True)


@pytest.mark.parametrize(
    ("text", "hint", "language"),
    [
        ("python", "fr", "French"),
        ("marketing", "es", "Spanish"),
        ("pain", "fr", "French"),
        ("python", "ja", "Japanese"),
        ("统计", "ja", "Japanese"),
        ("psychologie", "de", "German"),
        ("how to write a novel", "fr", "English"),
        ("deep learning", "ja", "English"),
        ("mangement skils", "fr", "English"),
        ("liderazgo", "fr", "Spanish"),
        ("python", "zzz", "English"),
    ],
)
def test_a_hint_settles_only_what_could_be_either(detector, text, hint, language):
    assert detector.detect(text, hint).name == language


def test_an_earlier_bundle_goes_by_the_script_alone(sample_search):
    detector = LanguageDetector(None, sample_search._live.current().bundle.vocabulary.dictionary, list)
    assert [detector.detect(text, "fr") for text in ("chimie", "химия")] == [
        QueryLanguage(),
        QueryLanguage("Russian", is_foreign=True),
    ]


def test_the_learners_language_comes_first_among_equals_and_is_not_cached_for_another(search):
    firsts = [search("python", lang=lang).hits[0].id for lang in ("", "fr-CA", "es", "")]
    assert firsts == ["English", "French", "Spanish", "English"]


def test_an_asked_language_outweighs_the_learners_own(search):
    hits = search("python in Spanish", lang="fr", explain=True).hits
    assert hits[0].id == "Spanish"
    assert not any("language" in hit.explanation for hit in hits)


def test_the_api_takes_lang_and_the_page_takes_the_browsers(home, app_of):
    client = app_of(home)[0].test_client()
    assert client.get("/api/search?q=python&lang=fr").json["rewrite"]["language"] == "French"
    assert client.get("/api/search?q=python&lang=<b>").status_code == 400
    for header, first, later in ("en;q=0.5, fr-FR", "French", "English"), ("*, <b>", "English", "French"):
        page = client.get("/?q=python", headers={"Accept-Language": header})
        assert page.text.index(f"/courses/{first}") < page.text.index(f"/courses/{later}")
        assert "Accept-Language" in page.vary


def test_what_is_no_language_tag_is_refused(search):
    with pytest.raises(BadRequestError, match="language tag"):
        search("python", lang="français")


@pytest.mark.parametrize(
    ("text", "searched", "labels"),
    [
        ("cours de python pour débutants", "python pour débutants", ["Beginner"]),
        ("cours d'apiculture gratuit", "apiculture", ["Free"]),
        ("python en francais", "python", ["French"]),
        ("programmation sans python", "programmation", ["python"]),
        ("Curso de Python GRATIS en español", "python", ["Free", "Spanish"]),
        ("python gratis", "python", ["Free"]),
        ("programación sin experiencia", "programación", ["Beginner"]),
        ("курсы python для начинающих на русском языке", "python для начинающих", ["Beginner", "Russian"]),
        ("Python Kurs kostenlos auf Deutsch", "python", ["Free", "German"]),
        ("curso de programação em inglês", "programação", ["English"]),
        ("cours gratuits", "", ["Free"]),
        # The same words as a part of the subject, or of another language.
        ("réseaux sans fil", "réseaux sans fil", []),
        ("écrire en anglais", "écrire en anglais", []),
        ("écologie des cours d'eau", "écologie des cours d'eau", []),
        ("original sin theology", "original sin theology", []),
        ("educação no brasil", "educação no brasil", []),
    ],
)
def test_preferences_in_other_languages(search, text, searched, labels):
    rewrite = search(text + " ").rewrite
    assert (rewrite.text, [one.label for one in rewrite.preferences]) == (searched, labels)
