"""Reads the pages' translations: those that we ship, and an operator's, which take precedence message by message.

They are compiled in memory, so there is no .mo file to fall out of date.
"""

import io
from collections.abc import Sequence
from gettext import GNUTranslations, NullTranslations, c2py
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import PoFileError, read_po

from moocsearch.web.language import PLACEHOLDER, SAMPLE_COUNTS, Language
from search_core.errors import SettingsError

SHIPPED = Path(__file__).with_name("locales")


def load_languages(own_folder: Path) -> list[Language]:
    """English comes first. It needs no file, since the messages are written in it."""
    files: dict[Locale, list[Path]] = {Locale("en"): []}
    for folder in own_folder, SHIPPED:
        for path in sorted(folder.glob("*/LC_MESSAGES/messages.po")):
            files.setdefault(_locale_of(path), []).append(path)
    languages = []
    for locale, paths in files.items():
        translations, parent = NullTranslations(), Locale(locale.language)
        # What fr_CA leaves out comes from fr, but zh_Hant must not borrow from another script.
        inherited = files.get(parent, []) if parent != locale and not locale.script else []
        for path in *paths, *inherited:
            translations.add_fallback(_compiled(path, locale))
        languages.append(Language(locale, translations))
    return languages


def _locale_of(path: Path) -> Locale:
    folder = path.parents[1]
    try:
        return Locale.parse(folder.name.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise SettingsError(
            f"{folder} is not named after a language. Name it with a code such as de or pt_BR."
        ) from None


def _compiled(path: Path, locale: Locale) -> GNUTranslations:
    try:
        catalog = read_po(io.StringIO(path.read_text("utf-8-sig")), locale, abort_invalid=True)
        _check_plural_rule(catalog)
    except (OSError, PoFileError, ValueError, LookupError, ArithmeticError) as error:
        reason = " ".join(str(error).split())
        raise SettingsError(f"{path} cannot be read: {reason}. Correct it, and save it as UTF-8.") from None
    for message in list(catalog)[1:]:
        if message.fuzzy or not all(_forms(message.string)):
            catalog.delete(message.id, message.context)
        else:
            _check_placeholders(message, path)
    catalog.charset = "utf-8"
    write_mo(compiled := io.BytesIO(), catalog)
    return GNUTranslations(io.BytesIO(compiled.getvalue()))


def _check_plural_rule(catalog: Catalog) -> None:
    if not set(map(c2py(catalog.plural_expr), SAMPLE_COUNTS)) <= set(range(catalog.num_plurals)):
        raise ValueError("the rule in Plural-Forms chooses a form beyond nplurals")


def _check_placeholders(message: Message, path: Path) -> None:
    """Many languages have a form for one or two that needs no figure, so the count may be left out."""
    wanted = set(PLACEHOLDER.findall(" ".join(_forms(message.id))))
    for form in _forms(message.string):
        if not wanted - {"count"} <= set(PLACEHOLDER.findall(form)) <= wanted:
            names = ", ".join(f"{{{name}}}" for name in sorted(wanted)) or "none"
            raise SettingsError(
                f"{path}, line {message.lineno}: the translation has other placeholders than its message. Use {names}."
            )


def _forms(text: str | Sequence[str] | None) -> Sequence[str]:
    return [text or ""] if text is None or isinstance(text, str) else text
