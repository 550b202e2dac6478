"""Levels, availability and languages in the words that Course uses."""

import re
from functools import cache
from typing import Any

from babel import Locale
from babel.core import get_global

from indexer.sources.cells import as_line, as_list
from indexer.sources.names import fold
from search_core.course import AVAILABILITIES, LANGUAGE_SEPARATOR, LEVELS

# Patterns over folded text, in the order of LEVELS and of AVAILABILITIES.
_LEVELS = (
    r"beginn(ers?|ing)|intro(ductory|duction)?|basics?|novice|elementary|entry|easy|foundation(al)?|debutant"
    r"|principiante|iniciante|basico|anfanger|начальн\w+|初级|入门",
    r"intermedia(te|ire|rio)|intermedio|medium|moderate|mittel(stufe)?|средн\w+|中级",
    r"advanced|experts?|hard|avance|avanzado|avancado|fortgeschritten|продвинут\w+|高级",
    r"all|any|mixed|tous|todos|alle|любои",
)
_AVAILABILITIES = (
    r"available(now)?|current|open(now|forenroll?ment)?|active|published|live|ongoing|inprogress|selfpaced"
    r"|started|true|yes|disponible|ouvert",
    r"upcoming|(starting|starts|coming)soon|future|announced|avenir|proximamente",
    r"archived?|ended|past|closed|retired|finished|expired|archivado",
)
# The languages in which a language's name is understood. Each is loaded only when the earlier ones fail.
_LOCALES = "en fr es de pt it nl ru zh ja ar ko tr pl uk sv da no fi cs el he hi id vi th ro hu fa ca"
_NEGATED = re.compile(r"(?:non|not|nicht|не)[- ]|(?:no|sans|except|other than) \w", re.IGNORECASE)
# A code may be followed by a region or a script, as in pt-BR, but the "bi" of "bi-lingual" is no code.
_COMPOUND = re.compile(r"\w{2,3}-\w{5}")
_AND = re.compile(r"[;/&+]| (?:and|or|et|ou|y|und|и) ")
# A region, and languages that are not those of the teaching.
_ASIDE = re.compile(r"\([^()]*\)|(?:>|\bwith\b|[^;]*\b(?:subtitle|caption|sous-titr)).*", re.IGNORECASE)


def as_level(value: Any) -> str:
    """Of two levels the lower, which is the one a learner needs to begin."""
    text = as_line(value)
    found = _levels_in(re.sub(r"\([^()]*\)", "", text)) or _levels_in(text)
    if not found:
        return ", ".join(as_list(value))
    return LEVELS[-1] if len(found) > 2 else found[0]


def _levels_in(text: str) -> list[str]:
    words = [fold(word) for word in re.findall(r"\w+", text)]
    if "not" in words or "non" in words:
        return []
    return [
        level
        for level, pattern in zip(LEVELS, _LEVELS, strict=True)
        if any(re.fullmatch(f"({pattern})(levels?)?", word) for word in words)
    ]


def as_availability(value: Any) -> str:
    """A course with several runs is as available as its most available one."""
    items = as_list(value)
    for availability, pattern in zip(AVAILABILITIES, _AVAILABILITIES, strict=True):
        if any(re.fullmatch(pattern, fold(item)) for item in items):
            return availability
    return ", ".join(items)


def as_language(value: Any) -> str:
    """The languages that the cell lists, without region or script. "English, with French subtitles" lists one."""
    items = as_list(value)
    if not items:
        return ""
    if _NEGATED.match(items[0]):
        raise ValueError("does not say which language it is")
    first = items[0].replace("-", " ", 1) if _COMPOUND.match(items[0]) else items[0]
    # A word out of a longer phrase, such as "de", is not a code.
    found = _language(first) or next(filter(None, map(_language_named, first.split()[:2])), "")
    if not found:
        raise ValueError("is not a known language")
    listed = _ASIDE.sub("", ";".join(items))
    others = (_language(part.strip()) for part in _AND.split(listed)[1:])
    return LANGUAGE_SEPARATOR.join(dict.fromkeys(filter(None, (found, *others))))


def _language(text: str) -> str:
    english = Locale("en").languages
    for name in text, re.split(r"[-_(>/&]| and ", text)[0]:
        key = fold(name)
        code = key if key in english else get_global("language_aliases").get(key, "")
        if found := english.get(code.split("_")[0]) if code in english else _language_named(name):
            return str(found)
    return ""


def _language_named(name: str) -> str:
    key = fold(name)
    code = next((_codes(each)[key] for each in _LOCALES.split() if key in _codes(each)), "")
    return str(Locale("en").languages.get(code.split("_")[0], ""))


@cache
def _codes(locale: str) -> dict[str, str]:
    return {"mandarin": "zh"} | {fold(name): code for code, name in Locale(locale).languages.items()}
