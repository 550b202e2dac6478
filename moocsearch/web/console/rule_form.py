"""A rule as a form gives it."""

import re
from collections.abc import Mapping

import msgspec

from course_ranking.request import MAX_TEXT
from search_core.errors import BadRequestError
from search_core.rules import Rule
from search_core.toml_files import in_plain_words

#: Far more than anyone pastes, for a rule that every search may have to read.
_MAX_FIELD = 100 * MAX_TEXT


def rule_of(form: Mapping[str, str]) -> Rule:
    """Ids and filters may hold commas, so only words are split at those."""
    given = {name: value.strip() for name, value in form.items() if value.strip()}
    if any(len(value) > _MAX_FIELD for value in given.values()):
        raise BadRequestError(f"A field is too long. Keep each to {_MAX_FIELD:,} characters.")
    fields: dict[str, object] = {
        name: given[name] for name in ("action", "by", "from", "until", "note") if name in given
    }
    for name, separator in (("words", "[\n,，、]"), ("courses", "\n"), ("where", "\n")):
        fields[name] = [item for part in re.split(separator, given.get(name, "")) if (item := part.strip())]
    fields["query_has" if given.get("match") == "has" else "query"] = given.get("query", "")
    try:
        rule = msgspec.convert(fields, Rule, strict=False)
    except msgspec.ValidationError as error:
        raise BadRequestError(f"{in_plain_words(error, 'field')}. Correct that field.") from None
    rule.check()
    return rule
