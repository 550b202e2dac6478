"""The operator's rules.toml: synonyms, protected words, pins and hidden courses."""

import tomllib

import msgspec

from search_core.errors import SettingsError
from search_core.home import Home


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    #: Each group's words and phrases stand for one another.
    synonyms: tuple[tuple[str, ...], ...] = ()
    #: Never corrected or completed.
    protected: tuple[str, ...] = ()
    hidden: tuple[str | int, ...] = ()
    #: Each is FIELD:VALUE.
    hidden_where: tuple[str, ...] = ()
    #: For a query, the ids of the courses that come first.
    pins: dict[str, tuple[str | int, ...]] = {}


def load_rules(home: Home) -> Rules:
    try:
        rules = msgspec.convert(tomllib.loads(home.rules_file.read_text("utf-8-sig")), Rules)
    except FileNotFoundError:
        return Rules()
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, UnicodeDecodeError) as error:
        reason = str(error).replace("`$.", "`").replace("Object contains unknown field", "unknown rule")
        raise SettingsError(f"{home.rules_file}: {reason}. Correct it; docs/rules.md has an example.") from None
    # In TOML, a key that is written below [pins] belongs to it, and courses meant to be hidden would be pinned.
    if misplaced := rules.pins.keys() & Rules.__struct_fields__:
        raise SettingsError(f"{home.rules_file}: {min(misplaced)} is under [pins]. Move it above that line.")
    return rules
