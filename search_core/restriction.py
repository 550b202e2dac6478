"""Filters that no request can widen: a search key's, or those that say whose courses of a site are public."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from search_core.bundle import Bundle
from search_core.columns import LABEL_FIELDS, NUMBER_FIELDS
from search_core.course import whole_id
from search_core.errors import BadRequestError
from search_core.facts import is_catalogue_fact
from search_core.filters import split_filter
from search_core.lists import cell_labels, list_items
from search_core.visibility import Mask, passing_all, passing_any, rule_field


@dataclass(frozen=True)
class Restriction:
    """Its filters may name private columns. One that cannot apply passes no course, even if it is negated."""

    filters: frozenset[str]
    #: Whether a course needs to pass only one filter. Otherwise they combine as a request's do.
    any_field: bool = False

    @classmethod
    def of(cls, filters: Iterable[str], *, any_field: bool = False) -> "Restriction":
        """Lists that differ only in order, repeats and spacing give one value, and so share one view."""
        return cls(frozenset(f"{name.strip()}:{value}" for name, value in map(split_filter, filters)), any_field)

    def allowed(self, bundle: Bundle) -> Mask:
        if self.any_field:
            return passing_any(bundle, self.filters)
        return passing_all(bundle, self.filters, partial(_passing_exactly, bundle))

    def check(self, bundle: Bundle) -> None:
        """Refuses a filter that cannot apply. A value that no course has yet is no fault."""
        for text in sorted(self.filters):
            name, value = split_filter(text)
            if (field := rule_field(bundle, name)) is None:
                raise BadRequestError(f"There is no field or column {name!r}. `moocsearch index` lists them.")
            if not passing_any(bundle, [f"{field}:{value}", f"-{field}:{value}"]).any():
                raise BadRequestError(
                    f"{value!r} cannot be a value of {field}. Write it as a search's filter takes it."
                )


def _passing_exactly(bundle: Bundle, text: str) -> Mask:
    """A filter takes "aB3" for "Ab3", and one 19-digit number for the next. As ids, those are different tenants."""
    name, value = split_filter(text)
    field = rule_field(bundle, name)
    is_source_column = field in bundle.extra_columns and field not in (*LABEL_FIELDS, *NUMBER_FIELDS)
    is_one_value = not text.startswith("-") and ".." not in value
    if field and is_source_column and not is_catalogue_fact(field) and is_one_value:
        return bundle.extra_column(field).having(value, lambda cell: cell == value or value in _spellings(cell))
    return passing_any(bundle, [text])


def _spellings(cell: object) -> set[str]:
    if isinstance(cell, bool):
        return {str(cell), str(cell).lower()}
    labels = cell_labels(cell)
    return {*labels, *map(whole_id, labels), *(item for label in labels for item in list_items(label, commas=True))}
