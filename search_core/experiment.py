"""A home's experiments: what each one changes, and how it stands. Servers follow the file that holds them."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import reduce
from typing import Any, Literal

import filelock
import msgspec

from search_core.errors import BadRequestError, SettingsError
from search_core.home import Home, write_atomically
from search_core.rules import Rule
from search_core.settings import Settings
from search_core.toml_files import in_plain_words

Verdict = Literal["running", "better", "worse", "no difference"]
#: One is superseded if it tries a bundle, and another is promoted meanwhile.
State = Literal["live", "stopped", "superseded", "adopted"]

_KEPT = 50
#: The settings that change a ranking with no index run.
_VARIABLE = re.compile(r"(?:ranking|search\.fields)\.[^.]+|rerank\.(?:in_process|url)")


class Result(msgspec.Struct, frozen=True):
    verdict: Verdict = "running"
    searches: int = 0
    #: Searches that showed a pair, and those of them whose feedback counted.
    contested: int = 0
    counted: int = 0
    #: Of those, the ones in which learners favoured the challenger's courses, and the served ranking's.
    wins: int = 0
    losses: int = 0
    #: That the two differ. It holds however often it is looked at.
    p: float = 1.0


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    """What makes the challenger. All else is as served."""

    #: By names such as "ranking.meaning".
    settings: dict[str, Any] = {}
    added: tuple[Rule, ...] = ()
    removed: tuple[Rule, ...] = ()
    bundle: str | None = None

    def __str__(self) -> str:
        parts = [f"{name} = {msgspec.json.encode(value).decode()}" for name, value in self.settings.items()]
        parts += [f"add the rule: {rule}" for rule in self.added] + [f"drop the rule: {rule}" for rule in self.removed]
        return "; ".join([*parts, f"bundle {self.bundle}"] if self.bundle else parts)

    @property
    def has_rules(self) -> bool:
        return bool(self.added or self.removed)

    def of_rules(self, rules: Iterable[Rule]) -> list[Rule]:
        return [*(rule for rule in rules if rule not in (*self.removed, *self.added)), *self.added]

    def of_settings(self, settings: Settings) -> Settings:
        whole = msgspec.to_builtins(settings)
        for name, value in self.settings.items():
            *tables, key = name.split(".")
            reduce(dict.__getitem__, tables, whole)[key] = value
        try:
            return msgspec.convert(whole, Settings)
        except (msgspec.ValidationError, SettingsError) as error:
            reason = in_plain_words(error, "setting")
            raise BadRequestError(f"{reason.rstrip('.')}. docs/settings.md lists the settings.") from None


class Experiment(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    change: Change
    #: The bundle that served at its start.
    incumbent: str
    started: datetime
    state: State = "live"
    ended: datetime | None = None
    #: Stored once it is final.
    result: Result | None = None

    @property
    def meaning(self) -> str:
        """Where it stands, in a sentence for the operator."""
        result = self.result or Result()
        if self.state == "adopted":
            return "The challenger was adopted."
        if self.state == "superseded":
            return "Another bundle was promoted, which ended it."
        if result.verdict == "better":
            return "Learners prefer the challenger, which serves all of them once it is adopted."
        if result.verdict == "worse":
            return "Learners prefer the served ranking, which stays."
        if self.state == "stopped":
            return "Neither was shown to be better, and the served ranking stays."
        if not result.searches:
            return "No search has taken part yet."
        if not result.contested:
            return "The two have agreed on the first results of every search so far."
        return (
            "It is too early to tell." if result.counted else "No click has arrived on a search in which they differ."
        )


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """Each is NAME=VALUE, with the value as in moocsearch.toml, though a text needs no quotes."""
    parsed = {}
    for pair in pairs:
        name, equals, value = map(str.strip, pair.partition("="))
        if not equals or not _VARIABLE.fullmatch(name):
            raise BadRequestError(
                f"An experiment cannot set {pair[:100]!r}. Write SETTING=VALUE, such as ranking.meaning=0.5, for a "
                "setting of [ranking], a weight of search.fields, rerank.in_process or rerank.url."
            )
        try:
            parsed[name] = tomllib.loads(f"value = {value.lower() if value.isalpha() else value}")["value"]
        except tomllib.TOMLDecodeError:
            parsed[name] = value
    return parsed


def read_experiments(home: Home) -> list[Experiment]:
    """The oldest first."""
    try:
        return msgspec.json.decode(home.experiments_file.read_bytes(), type=list[Experiment])
    except FileNotFoundError:
        return []
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise SettingsError(f"{home.experiments_file} is damaged. Delete it, which ends any experiment.") from None


def live_among(experiments: Sequence[Experiment]) -> Experiment | None:
    return experiments[-1] if experiments and experiments[-1].state == "live" else None


def with_adopted(settings: Settings, earlier: Sequence[Experiment], now: Sequence[Experiment]) -> Settings:
    """With the settings of those that have been adopted in between."""
    for experiment in now:
        if experiment.state == "adopted" and experiment not in earlier:
            settings = experiment.change.of_settings(settings)
    return settings


@contextmanager
def changing_experiments(home: Home) -> Iterator[list[Experiment]]:
    """Stores the list if the block has changed it."""
    with filelock.FileLock(home.path / "experiments.lock"):
        before = read_experiments(home)
        yield (after := list(before))
        if after != before:
            write_atomically(home.experiments_file, msgspec.json.format(msgspec.json.encode(after[-_KEPT:])))
