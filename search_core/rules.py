"""The operator's rules.toml: synonyms, protected words, pins, hidden courses and published columns."""

import msgspec

from search_core.columns import NUMBER_FIELDS
from search_core.errors import BadRequestError, SettingsError
from search_core.filters import find_field, split_filter
from search_core.home import Home
from search_core.scales import check_value
from search_core.toml_files import read_toml


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Rules that have loaded can be applied to any bundle. At worst one matches nothing there."""

    #: Each group's words and phrases stand for one another.
    synonyms: tuple[tuple[str, ...], ...] = ()
    #: Never corrected or completed.
    protected: tuple[str, ...] = ()
    hidden: tuple[str | int, ...] = ()
    #: Each is FIELD:VALUE.
    hidden_where: tuple[str, ...] = ()
    #: Columns of the source to show although they are no known catalogue facts, and to withhold although they are.
    public_columns: tuple[str, ...] = ()
    private_columns: tuple[str, ...] = ()
    #: For a query, the ids of the courses that come first.
    pins: dict[str, tuple[str | int, ...]] = {}


def load_rules(home: Home) -> Rules:
    rules = read_toml(home.rules_file, Rules, "rule", "docs/rules.md has an example")
    # In TOML, a key that is written below [pins] belongs to it, and courses meant to be hidden would be pinned.
    if misplaced := rules.pins.keys() & Rules.__struct_fields__:
        raise SettingsError(f"{home.rules_file}: {min(misplaced)} is under [pins]. Move it above that line.")
    try:
        for name, value in map(split_filter, rules.hidden_where):
            if field := find_field(name.removeprefix("-"), NUMBER_FIELDS):
                check_value(field, "money" if field == "price" else "number", value)
    except BadRequestError as error:
        raise SettingsError(f"{home.rules_file}: hidden_where: {error}") from None
    return rules
