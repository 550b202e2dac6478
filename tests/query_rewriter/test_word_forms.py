import json
import shutil

import pytest

import moocsearch
from search_core.bundle import Bundle
from search_core.home import Home
from tests.homes import copy_home

COURSES = {
    "songs": ("Canciones populares", "Aprende a cantar las canciones de los pueblos y a tocar sus luces y sombras."),
    "singer": ("El cantante moderno", "Una voz sana para quien canta cada noche en el teatro de la ciudad."),
    "horses": ("Soigner les chevaux", "Les réseaux sociaux des éleveurs et la santé des animaux dans les écuries."),
    "film": ("Animation pour le cinéma", "Nous dessinons l'histoire d'un personnage et le traitement du son."),
    "wine": ("I vini italiani", "Impariamo a conoscere i vitigni delle regioni e la storia dell'agricoltura."),
    "tax": ("Grundlagen im Steuerrecht", "Wir erklären die Gebäudeversicherung und die Pflichten für Unternehmen."),
    "bees": ("Bienen halten fuer Schueler", "Wir lernen, wie die Voelker durch den Winter kommen und was sie essen."),
    "water": ("Inleiding waterbeheer", "Je leert hoe de dijken en de gemalen van het land worden onderhouden."),
    "care": ("Barnsjukvård i praktiken", "Du lär dig att möta och behandla de minsta patienterna på ett sjukhus."),
    "books": ("Kirjoittamisen perusteet", "Opit suunnittelemaan tarinan ja löydät oman äänesi kirjailijana."),
    "farm": ("أصول الزراعة", "تتعلم العناية بالأشجار وَالنَّبَاتَات في المناطق الجافة."),
    "stars": ("מבוא לאסטרונומיה", "נלמד על הכוכבים ועל הַשֶּׁמֶשׁ בקורס הזה."),
    "law": ("國際貿易法", "關稅與合約。"),
    "garden": ("园艺设计", "花卉与庭院。"),
    "work": ("Работа и безопасность", "Правила охраны труда для рабочих на заводе."),
    "remote": ("Как работать дома", "Советы для тех, кто не ходит в офис."),
    "plans": ("Planning a garden", "You will learn to plan the beds and to choose the plants for them."),
    "war": ("The Cold War", "A history of the rivalry between the great powers after the war."),
}
ROWS = [{"id": name, "title": title, "description": text} for name, (title, text) in COURSES.items()]
#: So that a course is found by its words or not at all.
WORDS_ALONE = "[ranking]\nmeaning = 0\ntitle_meaning = 0\nspelling = false\n"


@pytest.fixture(scope="module")
def indexed(index_rows, new_folder):
    def index(settings="", **options):
        home = new_folder()
        (home / "moocsearch.toml").write_text(WORDS_ALONE + settings)
        return index_rows(ROWS, home, **options)

    return index


@pytest.fixture(scope="module")
def home(indexed, engine):
    return indexed(engine=engine)


@pytest.fixture(scope="module")
def search(home):
    return moocsearch.Search(home)


def found(search, text, **options):
    return {hit.id for hit in search.search(text, **options).hits}


def slots(search, text, **options):
    clause = search.search(text, explain=True, **options).rewrite.clauses[0]
    return [[one.text for one in slot.alternatives] for slot in clause.slots if slot.alternatives[0].origin != "phrase"]


@pytest.mark.parametrize(
    "case",
    [
        # Stems
        "canción songs",
        "cancion songs",
        "cheval horses",
        "vitigno wine",
        "kirjailija books",
        # Compounds
        "Recht tax",
        "Versicherungen tax",
        "beheer water",
        "sjukvård care",
        # Umlauts that are spelt out
        "Schüler bees",
        # Arabic letters, marks and prefixes
        "اصول farm",
        "زراعه farm",
        "اشجار farm",
        "النباتات farm",
        # Hebrew points, prefixes and plurals
        "אסטרונומיה stars",
        "האסטרונומיה stars",
        "כוכב stars",
        "שמש stars",
        # Chinese, in either direction and by one character
        "国际贸易 law",
        "園藝 garden",
        "约 law",
        # An elided article
        "l'agricoltura wine",
    ],
)
@pytest.mark.parametrize("lang", ["", "en"])
def test_a_word_finds_its_other_forms(search, case, lang):
    text, course = case.split()
    assert found(search, text, lang=lang) == {course}


@pytest.mark.parametrize(
    ("text", "courses"),
    [
        ('"canción"', {"songs"}),
        ('"luz"', {"songs"}),
        ('"réseau social"', {"horses"}),
        ('"vitigno"', {"wine"}),
        ("cantar", {"songs", "singer"}),
        ('"cantar"', {"songs"}),
        ("cantar -cantar", {"singer"}),
        ("cantar -canción", {"singer"}),
        ("cantar -(canción pueblo)", {"singer"}),
        ("cantar -(cantar teatro)", {"songs", "singer"}),
        ('"Recht"', set()),
        ('"работы"', {"work"}),
        ('"безопасности"', {"work"}),
        ('"работать"', {"remote"}),
        ('"работаем"', set()),
        ('"اصول"', {"farm"}),
    ],
)
def test_quotes_and_exclusions_match_the_word_and_its_plural(search, text, courses):
    assert found(search, text) == courses


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("la santé des chevaux", "santé chevaux"),
        ("l'histoire d'un personnage", "histoire personnage"),
        ("le traitement du son", "traitement son"),
        ("les réseaux c sociaux", "réseaux c sociaux"),
        ("die Pflichten für Unternehmen", "pflichten unternehmen"),
        ("war history", "war history"),
    ],
)
def test_stop_words_are_those_of_the_language(search, text, kept):
    assert [slot[0] for slot in slots(search, text)] == kept.split()


def test_an_english_word_gets_no_foreign_forms(search):
    assert slots(search, "animation history ") == [["animation"], ["history"]]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("canción", "<mark>Canciones</mark> populares"),
        ("Grundlagen Recht", "<mark>Grundlagen</mark> im <mark>Steuerrecht</mark>"),
        ("اصول زراعه", "<mark>أصول</mark> <mark>الزراعة</mark>"),
        ("国际", "<mark>國際</mark>貿易法"),
    ],
)
def test_other_forms_are_marked(search, text, title):
    assert search.search(text).hits[0].highlights.title == title


def test_a_hidden_course_lends_no_forms(home, tmp_path):
    assert slots(moocsearch.Search(home), "cheval ") == [["cheval", "chevaux"]]
    home = copy_home(home, tmp_path / "home")
    (home / "rules.toml").write_text('hidden = ["horses"]')
    assert slots(moocsearch.Search(home), "cheval ") == [["cheval"]]


def test_a_bundle_without_forms_serves_as_before(home, tmp_path):
    home = copy_home(home, tmp_path / "home")
    folder = Bundle.current(Home(home)).folder
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["checksums"] = {name: crc for name, crc in manifest["checksums"].items() if "word_forms/" not in name}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    shutil.rmtree(folder / "word_forms")
    assert found(moocsearch.Search(home), "chevaux") == {"horses"}
    assert found(moocsearch.Search(home), "cheval ") == set()
    assert Bundle.current(Home(home)).analyzer.terms("國際 أصول") == ["國際", "أصول"]


def test_another_main_language_keeps_its_plurals_and_leaves_english_its_stems(indexed):
    search = moocsearch.Search(indexed('[models]\nstemmer = "spanish"'))
    assert found(search, '"canción"') == found(search, '"cantar"') == {"songs"}
    assert found(search, "cantar") == {"songs", "singer"}
    assert found(search, "choosing") == {"plans"}


def test_without_a_stemmer_no_ending_is_ignored(indexed):
    search = moocsearch.Search(indexed('[models]\nstemmer = "none"'))
    assert found(search, "cheval ") == found(search, "Recht ") == set()
    assert found(search, "国际") == {"law"}
