"""One language of the learners' pages: its messages, as plain text and as HTML."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from gettext import NullTranslations

from babel import Locale
from babel.numbers import format_decimal
from markupsafe import Markup, escape

#: Filled by name alone. With str.format, a translation could read the attributes of a value.
PLACEHOLDER = re.compile(r"\{(\w+)\}")
#: Every plural category that a language has for whole numbers has one of these.
SAMPLE_COUNTS = (*range(1, 201), 0, 1_000_000)


def N_(message: str) -> str:
    """Marks a message for extraction, where it is translated later."""
    return message


class Language:
    """A translation is always plain text. Markup can enter a message only as a value that a template made."""

    def __init__(self, locale: Locale, translations: NullTranslations) -> None:
        self.locale = locale
        self.tag = str(locale).replace("_", "-")
        self.is_english = locale.language == "en"
        self._translations = translations
        # Babel is slow beside the rest of a page, which has a count for every facet value.
        self.number = lru_cache(4096)(self._number)
        self.plural_forms = cache(self._plural_forms)

    def gettext(self, message: str, **values: str) -> str:
        # The translation of an empty message is the file's header.
        text = message and self._translations.gettext(message)
        return _filled(text, values) if values else text

    def html(self, message: str, **values: object) -> str:
        """With no values it is plain text, which a template escapes as it does any other."""
        text = self.gettext(message)
        return _markup(text, values) if values else text

    def plural_html(self, singular: str, plural: str, count: int, **values: object) -> Markup:
        return _markup(self._translations.ngettext(singular, plural, count), {"count": self.number(count), **values})

    def _plural_forms(self, singular: str, plural: str) -> dict[str, str]:
        """For a script, by the categories of Intl.PluralRules."""
        counts = {self.locale.plural_form(count): count for count in reversed(SAMPLE_COUNTS)}
        counts.setdefault("other", 2)  # some languages keep it for fractions
        return {category: self._translations.ngettext(singular, plural, count) for category, count in counts.items()}

    def _number(self, value: float, pattern: str | None = None) -> str:
        return format_decimal(value, pattern, self.locale)


def _filled(text: str, values: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: values[found[1]], text)


def _markup(text: str, values: Mapping[str, object]) -> Markup:
    parts = list(_escaped_parts(text))
    for at in range(1, len(parts), 2):
        parts[at] = escape(values[parts[at]])
    return Markup("".join(parts))


@cache
def _escaped_parts(text: str) -> tuple[str, ...]:
    """Text and the names of placeholders, by turns."""
    return tuple(PLACEHOLDER.split(str(escape(text))))
