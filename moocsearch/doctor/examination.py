"""Runs every check, whatever becomes of the others."""

from collections.abc import Callable, Iterator

from moocsearch.doctor import freshness, serving, storage
from moocsearch.doctor.finding import Finding, Verdict
from moocsearch.logs import chosen_formatter
from moocsearch.web.console.access import console_token
from search_core.bundle import Bundle
from search_core.errors import MoocsearchError, SkippedError
from search_core.home import Home
from search_core.rules import rules_in_force
from search_core.settings import Settings, load_settings
from search_core.visibility import idle_rules

_SHOWN_RULES = 10


def examine(home: Home, rerank_url: str | None = None) -> Iterator[Finding]:
    case = _Case(home, rerank_url)
    checks: dict[str, Callable[[], Verdict]] = {
        "settings": case.check_settings,
        "environment": _check_environment,
        "bundle": case.check_bundle,
        "rules": case.check_rules,
        "models": lambda: serving.check_models(case.bundle, case.settings.models),
        "device": lambda: serving.check_device(case.settings.models),
        "engine": lambda: serving.check_engine(case.bundle, case.settings.engine),
        "rerank": lambda: serving.check_rerank(case.settings.rerank),
        "edits": lambda: storage.check_edits(home),
        "events": lambda: storage.check_events(home, case.settings),
        "disk": lambda: storage.check_disk(home),
        "source": lambda: freshness.check_source(home, case.bundle, case.settings),
        "age": lambda: freshness.check_age(home, case.bundle),
        "features": lambda: freshness.check_features(home, case.bundle),
        "fields": lambda: freshness.check_fields(case.bundle, case.settings.search, rules_in_force(home)),
        "refresh": lambda: freshness.check_refresh(home, case.settings),
        "runs": lambda: freshness.check_runs(home),
    }
    for name, check in checks.items():
        yield Finding(name, *_verdict(check))


def _verdict(check: Callable[[], Verdict]) -> Verdict:
    try:
        return check()
    except SkippedError as need:
        return "warn", f"Not checked. Mend the {need} first."
    except MoocsearchError as error:
        return "fail", str(error)
    except OSError as error:
        return "fail", f"{error}. Check the path and its permissions."
    except Exception as error:
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        return "fail", f"{reason}. Run `moocsearch index` again, and report this if it stays."


class _Case:
    """What several checks need. A fault in it fails its own check, and the others are skipped."""

    def __init__(self, home: Home, rerank_url: str | None) -> None:
        self._home = home
        self._rerank_url = rerank_url
        self._settings: Settings | None = None
        self._bundle: Bundle | None = None

    def check_settings(self) -> Verdict:
        self._settings = load_settings(self._home, rerank_url=self._rerank_url)
        file = self._home.settings_file
        return "ok", f"{file} is valid." if file.exists() else "All are the defaults."

    def check_bundle(self) -> Verdict:
        self._bundle = Bundle.current(self._home)
        manifest = self._bundle.manifest
        return "ok", f"{manifest.version} is whole. Format: {manifest.format}. Courses: {manifest.courses:,}."

    def check_rules(self) -> Verdict:
        file, rules = self._home.rules_file, rules_in_force(self._home)
        if not file.exists():
            return "ok", "There are none."
        if idle := list(idle_rules(self.bundle, rules)):
            return "warn", f"Some match nothing. {' '.join(idle[:_SHOWN_RULES])} Correct or remove them in {file}."
        return "ok", f"{file} is valid."

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            raise SkippedError("settings")
        return self._settings

    @property
    def bundle(self) -> Bundle:
        if self._bundle is None:
            raise SkippedError("bundle")
        return self._bundle


def _check_environment() -> Verdict:
    chosen_formatter()
    return "ok", f"The log format is known, and the console is {'on' if console_token() else 'off'}."
