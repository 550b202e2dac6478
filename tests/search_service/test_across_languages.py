"""Meaning in and across languages, under the default settings."""

import pytest

import moocsearch
from search_core.bundle import Bundle, multilingual_folder
from search_core.home import Home
from search_core.inference.embedder import Embedder
from search_core.inference.lazy import LazyEmbedder
from search_core.inference.network import Network
from search_core.inference.pieces import Pieces
from search_core.sample import sample_rows
from search_core.vectors import cosines

BEES = {"id": "bees", "title": "Beekeeping", "description": "Keep bees in hives, and harvest their honey."}
STARS = {"id": "stars", "title": "Astronomy", "description": "Watch the stars and planets through a telescope."}
FOREIGN = [
    {"id": "wine", "title": "葡萄酒品鉴入门", "description": "学习如何品尝红酒和白葡萄酒。"},
    {"id": "chess", "title": "Шахматы для детей", "description": "Учим детей играть в шахматы и решать задачи."},
    {"id": "tax", "title": "Derecho tributario", "description": "Los impuestos de las empresas y cómo se pagan."},
]


@pytest.mark.parametrize(
    "typed", ["apprentissage automatique", "机器学习", "машинное обучение", "aprendizado de máquina", "التعلم الآلي"]
)
def test_a_foreign_query_finds_english_courses(sample_search, typed):
    reply = sample_search.search(typed, size=5)
    assert "Machine Learning" in [hit.title for hit in reply.hits]
    assert reply.degraded == () and reply.total < len(sample_rows()) / 4


def test_the_models_read_a_foreign_query_with_its_accents(sample_search):
    assert sample_search.search("historia de la musica clasica").rewrite.text == "historia de la música clásica"
    assert sample_search.search("resume writing").rewrite.text == "resume writing"


def test_a_compound_that_no_list_has_is_not_taken_for_nonsense(sample_search):
    assert sample_search.search("Datenbankprogrammierung").total > 0


def test_an_english_query_finds_the_courses_of_a_foreign_catalogue(index_rows):
    search = moocsearch.Search(index_rows(FOREIGN))
    assert [search.search(text).hits[0].id for text in ("wine tasting", "chess for children")] == ["wine", "chess"]


def test_only_a_foreign_query_uses_the_second_model_and_a_fault_in_it_is_reported(index_rows, monkeypatch):
    search = moocsearch.Search(index_rows([BEES, STARS]))
    monkeypatch.setattr(LazyEmbedder, "query", lambda *_: 1 / 0)
    assert search.search("honey").degraded == ()
    assert search.search("звёзды и планеты").degraded == ("multilingual",)


def test_a_reindex_shares_the_model_and_keeps_the_vectors(index_rows):
    first = Bundle.current(home := Home(index_rows([BEES])))
    second = Bundle.current(Home(index_rows([STARS, BEES], home.path)))
    assert (second.multilingual.vectors[1] == first.multilingual.vectors[0]).all()
    assert (multilingual_folder(first.folder) / "model.bin").samefile(multilingual_folder(second.folder) / "model.bin")


def test_a_query_gets_the_same_vector_without_the_whole_tokenizer(sample_home):
    folder = multilingual_folder(Bundle.current(Home(sample_home)).folder)
    lazy, whole = LazyEmbedder(folder), Embedder(Network.load(folder))
    assert Pieces.exists(folder)
    texts = [text for row in (*FOREIGN, *sample_rows()[::20]) for text in (row["title"], row["description"])]
    for text in (*texts, "", " ", "ﬁn  de\tsiècle ☃𓀀", "التعلم الآلي", "ก" * 200, "a\0b"):
        assert cosines(lazy.query(text), whole.query(text)[None])[0] > 0.995, text


def test_the_second_model_can_be_left_out(index_rows, new_folder):
    ((home := new_folder()) / "moocsearch.toml").write_text("[models]\nmultilingual = ''")
    index_rows([BEES, STARS], home)
    assert not multilingual_folder(Bundle.current(Home(home)).folder).exists()
    assert moocsearch.Search(home).search("astronomie des étoiles").degraded == ()
