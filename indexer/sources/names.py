"""The usual names of columns."""

import re
import unicodedata
from functools import lru_cache

#: Objects that only wrap a record's own fields.
CONTAINERS = ("source", "metadata", "meta", "fields", "attributes", "node", "course", "details")

_COUNT = "(num|number|no|nb|n|total|recent)?(of)?({})s?(count|num|number|total)?"

# Patterns over `fold`ed names, best first. Each may follow "course" or a container, and precede a number.
_NAMES = {
    "id": "id uuid|guid|identifier|identifiant docid|documentid|objectid|productid key|slug|module|sku",
    "title": "title(en|rendered)? displayname|fullname name(en)? (class|lesson|program|programme|module)"
    "(title|name) titre|intitule|titulo|titel|titolo|название|标题|课程名称 nom|nombre|nome|kursname "
    "course|cours|curso|kurs|курс",
    "description": "(short|primary)desc(ription)?|headline|subtitle|(short)?intro(duction)? "
    "(full|long|secondary|tertiary)?desc(ription)?(html|text|en|rendered)?|descripcion|descricao"
    "|descrizione|beschreibung|описание|简介|描述 text|body|contents?(rendered)?|contenu|transcript "
    "summary|abstract|overview|about(this|the)?(course)?|resume|resumen syllabus|topicscovered "
    "(learning)?outcomes|learningobjectives|whatyou(wi)?lllearn",
    "url": "url marketingurl link|href|permalink|uri|lien|enlace|ссылка (web|page|home)(url|page|site)",
    "code": "code subjectcatalog catalog(ue)?(number|nbr|no|code) coursen(umber|um|o)|codigo|sigle|shortname",
    "group": "group(id|key)?",
    "org": "orgs?|organi[sz]ations? universit(y|ies|e|at)|universidad|institutions?|institucion|университет "
    "partners?|owners?|offeredby providers?|publisher|организация college|school|etablissement|anbieter",
    "subjects": "subjects?(area)?|sujets?|matieres?|materia|fach|предмет "
    "categor(y|ies?|ia)|kategorie|категория disciplines?|domaine?s?|topics?|themes?|temas? "
    "departments?|dept",
    "skills": "skills?(learned|gained|covered|youwillgain)?|associatedskills|competenc(es|ies|ias)"
    "|навыки tags?|keywords?|motscles",
    "instructors": "instructors?|visibleinstructors teachers?|lecturers?|professors?|tutors?|taughtby"
    "|enseignants?|profesor(es)?|dozent|преподаватель authors?|auteurs?|autor|автор staff|createdby",
    "level": "(difficulty|skill|instructional)?level(type)?|difficulty|niveau|nivel|уровень|难度",
    "language": "(teaching|instruction|content)?languages?(code|ofinstruction)?|lang|locale|langue|idioma"
    "|sprache|язык|语言",
    "price": "price(amount|value|usd|eur|gbp|inr)?|prix|precio|preco|preis|цена|价格 cost|fees?|tuition|tarif "
    "(regular|list|full|standard|base|normal|retail|original|unit|variant)(price|fee)|tuitionfees? "
    "(current|sale|offer|discount(ed)?)price",
    "currency": "(price)?currency(code)?|devise|moneda|wahrung|валюта",
    "rating": "(avg|average)?ratings?(value|avg|average)?|bewertung|valoracion|рейтинг|评分 stars",
    "popularity": " ".join(
        [
            "popularity",
            _COUNT.format("enroll?ment|enrolled|(students|learners)enrolled|enrolledstudent|inscrit"),
            _COUNT.format("student|learner|subscriber|user|participant"),
            _COUNT.format("viewer|attendee|trainee"),
            _COUNT.format("review|view"),
            "ratings?count|num(ber)?(of)?ratings",
        ]
    ),
    "availability": "availability|disponibilite|disponibilidad (enroll?ment)?status|state",
}
FIELDS = tuple(_NAMES)
_PATTERNS = [
    (field, rank, re.compile(rf"({'|'.join(CONTAINERS[1:])})?({pattern})(names?|label)?\d?"))
    for field, patterns in _NAMES.items()
    for rank, pattern in enumerate(patterns.split())
]


def fold(name: str) -> str:
    """Without case, accents, spacing or punctuation."""
    return "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if c.isalnum())


@lru_cache(maxsize=4096)
def recognise(name: str) -> tuple[str, int] | None:
    """The field that a column of this name fills, and its rank among that field's names (0 is best)."""
    key = fold(re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", name[:200]))
    return next(((field, rank) for field, rank, pattern in _PATTERNS if pattern.fullmatch(key)), None)


def field_of(name: str) -> str:
    found = recognise(name)
    return found[0] if found else ""
