"""Follows a home's current bundle, edits, rules and experiment, so that no change to them needs a restart."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from datetime import date

from msgspec.structs import replace

from search_core.disk import stamp_of
from search_core.edits.layer import edited
from search_core.edits.log import EditLog
from search_core.errors import EngineError, MoocsearchError, SettingsError
from search_core.experiment import Experiment, live_among, read_experiments, with_adopted
from search_core.following import Follower
from search_core.home import Home
from search_core.rules import Rules, read_rules
from search_core.settings import Settings, load_settings
from search_core.visibility import idle_rules
from search_service.challenge import Challenge
from search_service.loading import LoadedBundle, load_bundle
from search_service.searcher import Searcher
from search_service.status import Status

log = logging.getLogger(__name__)

#: Longer than an editor takes to save a file.
_SAVING_SECONDS = 0.25
#: Long enough for most changes to be taken up, and within the second that health checks usually allow.
_BRIEF_SECONDS = 0.8
#: By then the requests that held a replaced searcher have ended.
_RELEASE_SECONDS = 3
_LOGGED_RULES = 10


class LiveSearcher:
    """A server should be `warm`, so that no learner waits for a model to compile. The proxy's is `for_site`.

    `prepare` is given each searcher before it serves. Whoever keeps one must let go of the one before at that moment.
    """

    def __init__(
        self,
        home: Home,
        settings: Settings,
        *,
        warm: bool = False,
        for_site: bool = False,
        prepare: Callable[[Searcher], None] = lambda searcher: None,
    ) -> None:
        self.home = home
        self.settings = settings
        self.is_warm = warm
        self._for_site = for_site
        self._prepare = prepare
        self._switching, self._editing = threading.Lock(), threading.Lock()
        self._rules_file = Follower(home.rules_file, self._take_up_rules, "Still using the earlier rules")
        self._state_file = Follower(
            home.state_file, self._take_up_bundle, "Still serving the earlier bundle", (EngineError, SettingsError)
        )
        self._edits_file = Follower(home.edits_file, self._take_up_edits, "Still serving the earlier edits")
        self._experiments_file = Follower(home.experiments_file, self._take_up_experiment, "No experiment is served")
        self._edits = EditLog(home)
        #: Why the live experiment is not served. Empty if it is.
        self.experiment_fault = ""
        self._written_rules, self._day = read_rules(home.rules_file), date.today()
        self._experiments = self._read_experiments()
        self._edits.read()
        self._serve(self._load(settings, None))

    def current(self) -> Searcher:
        """Hold the result for a whole request. One caller opens a new bundle while the others use the old.

        All wait for new edits, rules and experiments, so that a course is there or gone at once, and for a bundle
        whose index is deleted. Edits do not wait for a new bundle, which may take seconds.
        """
        is_pressing = self._has_new_rules() or self._experiments_file.is_due()
        if is_pressing or self._state_file.is_due():
            self._switch(wait=is_pressing or not self._searcher.bundle.folder.exists())
        if self._edits_file.is_due():
            with self._editing:
                self._edits_file.update()
        return self._searcher

    @property
    def latest(self) -> Searcher:
        """Without a look for changes, so it never waits."""
        return self._searcher

    def is_behind(self) -> bool:
        followers = self._state_file, self._edits_file, self._experiments_file
        return self._has_new_rules() or any(one.is_due() for one in followers)

    def catch_up(self, seconds: float = _BRIEF_SECONDS) -> None:
        """For callers that must answer promptly. A change that takes longer goes on in the background."""
        if self._edits_file.is_due() or (self.is_behind() and not self._switching.locked()):
            switching = threading.Thread(target=self.current, daemon=True)
            switching.start()
            switching.join(seconds)

    def status(self) -> Status:
        self.catch_up()
        searcher = self._searcher
        manifest = searcher.bundle.manifest
        faults = self._rules_file.fault, self._state_file.fault, self._edits_file.fault
        return Status(manifest.version, searcher.view.size, *faults, self._idle_rules, manifest.pending)

    def _has_new_rules(self) -> bool:
        return self._rules_file.is_due() or self._day != date.today()

    def _switch(self, *, wait: bool) -> None:
        if not self._switching.acquire(wait):
            return
        try:
            earlier = self._searcher
            self._rules_file.update()
            self._take_up_day()
            self._state_file.update()
            self._experiments_file.update()
            if self._searcher is not earlier:
                release = threading.Timer(_RELEASE_SECONDS, _collect)
                release.daemon = True
                release.start()
        finally:
            self._switching.release()

    def _take_up_rules(self) -> None:
        stamp = stamp_of(self.home.rules_file)
        if stamp is None or not stamp.size:
            # An editor empties or removes a file as it saves it, and that moment must not unhide every course.
            time.sleep(_SAVING_SECONDS)
        self._written_rules = read_rules(self.home.rules_file)
        self._serve(self._loaded)
        log.info("Now using the new rules")

    def _take_up_day(self) -> None:
        """A rule's period may have begun or ended."""
        today, experiment = date.today(), live_among(self._experiments)
        rules = *self._written_rules.tables, *(experiment.change.added if experiment else ())
        if any(rule.holds_on(today) != rule.holds_on(self._day) for rule in rules):
            self._serve(self._loaded)
        self._day = today

    def _take_up_experiment(self) -> None:
        """Settings are read only at start-up, but for those that an experiment has been adopted with."""
        earlier, self._experiments = self._experiments, self._read_experiments()
        if (settings := with_adopted(self.settings, earlier, self._experiments)) != self.settings:
            self.settings = settings
            self._take_up_bundle()
        elif live_among(self._experiments) != live_among(earlier):
            challenge = self._challenge(self._loaded, self._searcher.pipeline.audience.rules)
            with self._editing:
                self._use(self._searcher.challenged_by(challenge))

    def _read_experiments(self) -> list[Experiment]:
        try:
            return read_experiments(self.home)
        except SettingsError as error:
            log.error("%s", error)
            return []

    def _challenge(self, loaded: LoadedBundle, rules: Rules) -> Challenge | None:
        """No fault of an experiment stops the served ranking."""
        self.experiment_fault = ""
        if (experiment := live_among(self._experiments)) and not loaded.bundle.manifest.pending:
            try:
                return Challenge(experiment, self.home, loaded, rules, self.settings, self._for_site)
            except MoocsearchError as error:
                log.error("Experiment %s is not served: %s", experiment.id, error)
                self.experiment_fault = str(error)
        return None

    def _take_up_edits(self) -> None:
        searcher = self._searcher
        self._use(searcher.edited(edited(searcher.bundle, self._edits.read())))

    def _take_up_bundle(self) -> None:
        """The way to the engine is read again, since the new bundle may be on another cluster."""
        settings = replace(self.settings, engine=load_settings(self.home).engine)
        self._serve(self._load(settings, self._loaded))
        log.info("Now serving bundle %s", self._searcher.bundle.manifest.version)

    def _load(self, settings: Settings, earlier: LoadedBundle | None) -> LoadedBundle:
        loaded = load_bundle(self.home.bundle_folder(self.home.state().current), settings, earlier)
        if self.is_warm:
            loaded.warm()
        return loaded

    def _serve(self, loaded: LoadedBundle) -> None:
        rules = self._written_rules.on(date.today())
        pipeline = loaded.pipeline(rules, self.settings, for_site=self._for_site)
        challenge = self._challenge(loaded, rules)
        searcher = Searcher(pipeline, loaded.syllabus, loaded.concepts, self.settings.search, challenge)
        if self.is_warm:
            searcher.warm()
        # Most edits are laid over it while those that are still coming can go to the searcher in use.
        searcher = searcher.edited(edited(searcher.bundle, list(self._edits.latest.values())))
        idle = tuple(idle_rules(searcher.bundle, rules))
        for line in idle[:_LOGGED_RULES]:
            log.warning("A rule in rules.toml matches nothing. %s", line)
        with self._editing:
            self._use(searcher.edited(edited(searcher.bundle, self._edits.latest.values())))
            self._loaded, self._idle_rules = loaded, idle

    def _use(self, searcher: Searcher) -> None:
        self._prepare(searcher)
        self._searcher = searcher


def _collect() -> None:
    """Some of a bundle's caches are cycles, which keep it mapped until a full collection, and for good if frozen."""
    was_frozen = gc.get_freeze_count()
    gc.unfreeze()
    gc.collect()
    if was_frozen:
        gc.freeze()
