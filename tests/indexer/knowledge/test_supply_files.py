import bz2
import gzip
import json
import tracemalloc

import pytest

from indexer.knowledge.supplied.files import read_entities
from indexer.knowledge.supply import supplied_entities
from indexer.progress import Progress
from search_core.corpus import Corpus
from search_core.course import Course
from search_core.errors import SourceError
from search_core.knowledge.entity import Entity
from search_core.settings import Knowledge, Settings

PREFIXES = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <urn:t:> .\n"
RDF_XML = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
  xmlns:skos="http://www.w3.org/2004/02/skos/core#">
  <skos:Concept rdf:about="urn:t:a"><skos:prefLabel xml:lang="en">{}</skos:prefLabel></skos:Concept></rdf:RDF>"""


class Log(Progress):
    def __init__(self):
        self.lines = []

    def say(self, line):
        self.lines.append(line)


@pytest.fixture
def log():
    return Log()


@pytest.fixture
def supply(tmp_path, log):
    def read(files, language="en"):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        settings = Settings(knowledge=Knowledge(files=tuple(str(tmp_path / name) for name in files)))
        corpus = Corpus([Course("1", "The Python course", "Neural networks in Java")])
        return supplied_entities(settings, language, corpus, {}, tmp_path, log)

    return read


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def item(number, label, *classes, code="en", alias=None):
    claims = [{"mainsnak": {"datavalue": {"value": {"numeric-id": one}}}} for one in classes]
    return {
        "type": "item",
        "id": f"Q{number}",
        "labels": {code: {"language": code, "value": label}},
        "aliases": {code: [{"value": alias}]} if alias else [],
        "claims": {"P31": [{"mainsnak": {"snaktype": "novalue"}}, *claims]},
    }


def dump(*items):
    return "[\n" + ",\n".join(map(json.dumps, items)) + "\n]\n"


RECORDS = [{"id": 1, "label": "Go", "aliases": ["Golang"], "related": [{"id": 2}, "gone"]}, {"id": 2, "label": "NaN"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kb.jsonl", lines(*RECORDS)),
        ("KB.JSONL.GZ", gzip.compress(lines(*RECORDS).encode())),
        ("kb.json", "\ufeff" + lines(*RECORDS).replace("\n", "\r\n\r\n")),
        ("kb.json", json.dumps(RECORDS)),
        ("kb.json", dump(*RECORDS)),
        ("kb.jsonl", json.dumps(RECORDS, indent=1)),
        ("kb.json", json.dumps({"name": "Glossary", "entities": RECORDS})),
        ("kb.json", json.dumps({record["id"]: record for record in RECORDS})),
        ("kb.csv", "id,label,aliases,related\n1,Go,Golang,2|gone\n2,NaN,,\n"),
        ("kb.CSV", "Our glossary\n\nID;Name;Synonyms;See also\r\n;;;\r\n1;Go;Golang;nan|2\r\n2;NaN;n/a;\r\n"),
        ("kb.tsv.bz2", bz2.compress(b"id\tterm\talias\tbroader\n1\tGo\tGolang\t2\n2\tNaN\t\t\n")),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_every_layout_gives_the_same_entities(supply, name, content):
    assert supply({name: content}) == [Entity("1", "Go", ("Golang",), related=("2",)), Entity("2", "NaN")]


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"type": "skill/competence"}, "skill"),
        ({"type": "https://example.org/kinds#programming_language"}, "programming language"),
        ({"type": "Node.js library"}, "Node.js library"),
        ({"type": "Q5"}, ""),
        ({"type": None, "categories": ["Science.Chemistry.Chemical_elements", "Art"]}, "Chemical elements"),
        ({"sources": ["concept", "discipline"]}, "academic discipline"),
    ],
)
def test_types_are_in_words(supply, fields, kind):
    assert supply({"kb.jsonl": lines({"label": "Tin"} | fields)})[0].type == kind


def test_esco_export(supply):
    text = (
        "conceptType,conceptUri,skillType,preferredLabel,altLabels,hiddenLabels,definition,description\n"
        'KnowledgeSkillCompetence,urn:s:1,skill/competence,plan,"make plans\nschedule","think, then act",,Look ahead.\n'
    )
    aliases = ("make plans", "schedule", "think, then act")
    assert supply({"skills_en.csv": text}) == [Entity("urn:s:1", "plan", aliases, "skill", "Look ahead.")]


def test_labels_serve_as_ids_and_references(supply):
    entities = supply({"kb.csv": "term,parent\nAlgebra,maths\nMaths,\n"})
    assert entities == [Entity("Algebra", "Algebra", related=("Maths",)), Entity("Maths", "Maths")]


def test_bad_records_are_reported_by_line(supply, log, tmp_path):
    assert len(supply({"kb.jsonl": '{oops\n{"label": "Go"}\n7\n{"id": "x", "label": {}}\n'})) == 1
    assert log.lines[0] == f"{tmp_path / 'kb.jsonl'}: 1 entity (JSON), 3 skipped"
    assert [line.split(":")[0].strip() for line in log.lines[1:]] == ["line 1", "line 3", "line 4"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *((f"kb.{suffix}", "", "no entities") for suffix in ("json", "jsonl", "csv", "ttl", "nt")),
        ("kb.csv", "a,b\n1,2\n", "no label"),
        ("kb.csv", "label\ncafé\n".encode("cp1252"), "not UTF-8"),
        ("kb.json", '[{"label": "Go"}, {', "not valid JSON"),
        ("kb.json.gz", "plain", "unpacked"),
        ("kb.json.bz2", bz2.compress(lines(*RECORDS).encode())[:-20], "unpacked"),
        ("kb.ttl", PREFIXES + ':a skos:prefLabel "a', "not valid RDF"),
        ("kb.ttl", PREFIXES + ':a skos:prefLabel "a"@fr .', "no prefLabel in en"),
        ("kb.rdf", "<a>", "not valid RDF"),
        ("kb.nt", "a b c", "not valid RDF"),
        ("kb.pdf", "x", "not a known kind"),
    ],
)
def test_an_unusable_file_is_one_line(supply, name, content, cause):
    with pytest.raises(SourceError, match=cause) as caught:
        supply({name: content})
    assert name in str(caught.value) and "\n" not in str(caught.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(SourceError, match="Check the path"):
        read_entities(tmp_path / "kb")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kb.jsonl", lines(*RECORDS)),
        ("kb.csv", "label\na\nb\n"),
        ("kb.json", dump(item(1, "a"), item(2, "b"))),
        ("kb.ttl", PREFIXES + ':a skos:prefLabel "a" . :b skos:prefLabel "b" . never parsed'),
    ],
)
def test_too_many_entities_are_refused(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(SourceError, match="past 200,000"):
        read_entities(tmp_path / name, room=1)


def test_one_id_for_two_things_keeps_both_with_their_links(supply):
    entities = supply(
        {
            "a.csv": "id,label,type\n1,Java,island\nbuiltin:go,Go,\n",
            "b.csv": "id,label,type,related\n1,Java,language,\n2,Kotlin,,1|builtin:go\n2,Scala,,\n",
        }
    )
    assert [entity.id for entity in entities] == ["1", "kb:builtin:go", "kb:b.csv:1", "2", "kb:b.csv:2"]
    assert entities[3].related == ("kb:b.csv:1", "kb:builtin:go")


def test_one_thing_in_two_files_is_joined(supply):
    entities = supply({"a.csv": "id,label,alias\nQ1,Go,Golang\n", "b.csv": "id,label,type\nQ1,Golang,language\n"})
    assert entities == [Entity("Q1", "Go", ("Golang",), "language")]


def test_skos_in_the_catalogues_language(supply, log):
    text = PREFIXES + (
        ':all a skos:ConceptScheme ; skos:prefLabel "Scheme" .\n'
        ':a skos:prefLabel "colour"@en-GB, "color"@en, "couleur"@fr ; skos:altLabel "hue" ; skos:hiddenLabel "colr"@en;'
        ' skos:scopeNote "A note."@en ; skos:definition "A look."@en ; skos:narrower :b, [skos:prefLabel "red"].\n'
        ':b skos:prefLabel "bleu"@fr .'
    )
    assert set(supply({"kb.ttl": text})) == {
        Entity("urn:t:a", "color", ("colour", "hue", "colr"), "", "A look.", ("red",)),
        Entity("red", "red"),
    }
    assert log.lines[-1] == "  urn:t:b: skipped, no prefLabel in en"
    assert {entity.label for entity in supply({"kb.ttl": text}, "fr")} == {"couleur", "bleu", "red"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kb.RDF", RDF_XML.format("café")),
        ("kb.xml.gz", gzip.compress(RDF_XML.format("café").encode())),
        ("kb.rdf", ('<?xml version="1.0" encoding="ISO-8859-1"?>' + RDF_XML.format("café")).encode("latin-1")),
        ("kb.nt.bz2", bz2.compress('<urn:t:a> <http://www.w3.org/2004/02/skos/core#prefLabel> "café"@en .\n'.encode())),
    ],
    ids=["xml", "gzip", "latin-1", "n-triples"],
)
def test_other_rdf_syntaxes(supply, name, content):
    assert supply({name: content}) == [Entity("urn:t:a", "café")]


def test_rdf_xml_reads_no_other_file(supply, tmp_path):
    (other := tmp_path / "other.txt").write_text("included")
    text = f'<!DOCTYPE r [<!ENTITY x SYSTEM "{other.as_uri()}"><!ENTITY own "tea">]>' + RDF_XML.format("&own;&x;")
    assert supply({"kb.rdf": text}) == [Entity("urn:t:a", "tea")]


def test_a_dump_gives_what_the_catalogue_could_mention(supply, log):
    text = dump(
        item(1, "programming language"),
        item(2, "Python", 1, code="mul"),
        item(3, "Python", 4167410),
        item(4, "Neural networks in Java", 13442814),
        item(5, "artificial neural network", 99, alias="neural network"),
        item(6, "Java", 9),
        item(7, "The"),
        item(8, "Java", code="fr"),
        {"type": "item", "id": "Q10", "labels": 3},
        item(9, "island"),
    )
    assert supply({"dump.json.gz": gzip.compress(text.encode())}) == [
        Entity("Q2", "Python", type="programming language"),
        Entity("Q5", "artificial neural network", ("neural network",)),
        Entity("Q6", "Java", type="island"),
    ]
    assert log.lines[0].endswith("1 skipped") and log.lines[1].startswith("  line 10:")


def test_a_saved_api_reply_is_read_like_a_dump(supply):
    reply = {"entities": {"Q1": {"id": "Q1", "missing": ""}, "Q2": item(2, "Python")}, "success": 1}
    assert supply({"reply.json": json.dumps(reply)}) == [Entity("Q2", "Python")]


def test_a_dump_is_streamed(tmp_path):
    path = tmp_path / "dump.json"
    path.write_text(dump(*(item(number, "other") | {"sitelinks": "x" * 10_000} for number in range(1000))))
    tracemalloc.start()
    try:
        assert read_entities(path, spellings=["Python"]) == []
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()


def test_decomposed_accents_and_ids_written_as_fractions_still_match(tmp_path):
    (path := tmp_path / "kb.csv").write_text("id,label,parent\n1,Cafe\u0301,\n2,Espresso,1.0\n")
    assert read_entities(path) == [Entity("1", "Café"), Entity("2", "Espresso", related=("1",))]
