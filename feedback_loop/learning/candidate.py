"""Trains a candidate from sessions, one part after another."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from course_ranking.pipeline import Pipeline
from feedback_loop.learning.boosts import learn_boosts
from feedback_loop.learning.clicks import ClickModel, fit_clicks
from feedback_loop.learning.examples import Example, QueryResults, example_of, results_of
from feedback_loop.learning.gate import Gain, gain, order_of
from feedback_loop.learning.keywords import learn_links, learn_matcher
from feedback_loop.learning.observations import Session, Split, is_held_out, split_of
from feedback_loop.learning.relevance import learn_relevance
from feedback_loop.learning.weights import learn_factors
from feedback_loop.reports import Trial
from indexer.progress import Progress
from rerank_server.relevance import Relevance
from search_core.analysis import words
from search_core.errors import BadRequestError, ModelError
from search_core.inference.device import choose_device
from search_core.learned import Learned, Popular
from search_core.settings import Settings

#: The most searched texts are learned from, and fewer of them judge each part.
MAX_TEXTS = 5000
_TRIAL_TEXTS = 300


@dataclass(frozen=True)
class Candidate:
    pipeline: Pipeline
    #: The export of a newly tuned cross-encoder.
    model: Path | None = None

    @property
    def learned(self) -> Learned:
        return self.pipeline.bundle.learned

    def having(self, learned: Learned, relevance: Relevance | None = None) -> "Candidate":
        pipeline = replace(self.pipeline.having(learned), relevance=relevance or self.pipeline.relevance)
        return replace(self, pipeline=pipeline)


class Training:
    """Test clients neither teach nor choose anything. Validation clients and held-out texts choose the parts.

    Boosts are not chosen, so once the parts are, those clients and texts teach boosts too.
    """

    def __init__(self, sessions: Sequence[Session], settings: Settings, scratch: Path, progress: Progress) -> None:
        self._settings = settings
        self._scratch = scratch
        self._progress = progress
        self._device = choose_device(settings.models.device)
        by_key: dict[str, list[Session]] = defaultdict(list)
        for session in sessions:
            by_key[session.key].append(session)
        self._by_key = dict(sorted(by_key.items(), key=lambda item: (-len(item[1]), item[0]))[:MAX_TEXTS])
        #: By key, the commonest spelling of each text, the most searched first.
        self.texts = {key: Counter(one.text for one in own).most_common(1)[0][0] for key, own in self._by_key.items()}
        self.trials: list[Trial] = []

    def sessions(self, *splits: Split, keys: Iterable[str] | None = None) -> list[Session]:
        every = (one for key in (self.texts if keys is None else keys) for one in self._by_key[key])
        return [one for one in every if split_of(one.client) in splits]

    def train(self, incumbent: Pipeline) -> tuple[Candidate, ClickModel]:
        best = Candidate(incumbent)
        best = best.having(replace(best.learned, boosts={}))
        ranked = self._rank(best.pipeline)
        clicks, examples = self._judge(ranked, self.sessions("training"))
        general = [one for one in examples if len(one.judged) > 1 and not is_held_out(one.results.key)]
        start = best
        for name, learn in self._learners(general, clicks) if general else ():
            best = self._tried(name, learn, best, clicks)
        if best is not start:  # a boost mends what the rest of the score gets wrong, and that has changed
            ranked = self._rank(best.pipeline)

        teaching = self.sessions("training", "validation")
        clicks, examples = self._judge(ranked, teaching)
        clients = Counter(one.key for one in teaching)
        boosts = {
            one.results.key: learn_boosts(one, clicks.slope, incumbent.bundle)
            for one in self._progress.over("Training the boosts", examples)
            if clients[one.results.key] >= self._settings.events.min_clients
        }
        return best.having(replace(best.learned, boosts=boosts, popular=list(self._popular()))), clicks

    def _rank(self, pipeline: Pipeline) -> list[QueryResults]:
        found = []
        for key, text in self._progress.over("Ranking learners' queries", list(self.texts.items())):
            shown = {course for one in self.sessions("training", "validation", keys=[key]) for course in one.seen}
            try:
                found.append(results_of(pipeline, key, text, shown))
            except BadRequestError:  # a site may have searched for what we would refuse
                del self.texts[key], self._by_key[key]
        return found

    def _judge(self, found: list[QueryResults], sessions: list[Session]) -> tuple[ClickModel, list[Example]]:
        scores = {
            (one.key, course): score
            for one in found
            for course, score in zip(one.ids, one.matches.scores.tolist(), strict=True)
        }
        clicks = fit_clicks(sessions, scores, self._progress)
        return clicks, [example_of(one, clicks.judgements[one.key]) for one in found if one.key in clicks.judgements]

    def _learners(
        self, examples: list[Example], clicks: ClickModel
    ) -> Iterator[tuple[str, Callable[[Candidate], Candidate | None]]]:
        def weights(best: Candidate) -> Candidate:
            self._progress.say("Training the fusion weights")
            factors = learn_factors(examples, clicks.slope, best.learned.factors)
            return best.having(replace(best.learned, factors=factors))

        def links(best: Candidate) -> Candidate:
            bare = best.having(replace(best.learned, links={}))
            return best.having(replace(best.learned, links=learn_links(examples, bare.pipeline, self._progress)))

        def matcher(best: Candidate) -> Candidate | None:
            if best.pipeline.embedder is None:
                return None
            bare = best.having(replace(best.learned, matcher=None))
            layer = learn_matcher(examples, bare.pipeline.bundle, best.pipeline.embedder, self._device, self._progress)
            return best.having(replace(best.learned, matcher=layer))

        def relevance(best: Candidate) -> Candidate | None:
            if best.pipeline.bundle.manifest.cross_encoder is None or best.pipeline.relevance is None:
                return None
            model = self._scratch / "model"
            tuned = learn_relevance(examples, best.pipeline, self._device, model, self._progress)
            return replace(best.having(best.learned, tuned), model=model)

        yield from (("fusion weights", weights), ("expansion links", links))
        yield from (("semantic matcher", matcher), ("relevance model", relevance))

    def _tried(
        self, name: str, learn: Callable[[Candidate], Candidate | None], best: Candidate, clicks: ClickModel
    ) -> Candidate:
        """A part reaches texts that nobody has typed yet, so it must also win on texts that it never saw.

        It is excused from that if it changes none of them.
        """
        try:
            if (trial := learn(best)) is None:
                return best
        except ModelError as error:
            self.trials.append(Trial(name, False, str(error)))
            return best
        new, old = (order_of(one.pipeline, self.texts) for one in (trial, best))

        def validated(unit: str, sessions: list[Session]) -> Gain:
            counted = self._progress.over(f"Trying the {name} on other {unit}", sessions)
            return gain(new, old, counted, clicks.attention, unit)

        keys = list(self.texts)
        unseen = list(filter(is_held_out, keys))
        on_clients = validated("clients", self.sessions("validation", keys=keys[:_TRIAL_TEXTS]))
        on_texts = validated("texts", self.sessions("training", "validation", keys=unseen[:_TRIAL_TEXTS]))
        harmless = len(on_texts.leads) > 0 and not on_texts.leads.any()
        won = bool((on_texts.is_win and on_clients.leads.sum() > 0) or (harmless and on_clients.is_win))
        self.trials.append(Trial(name, won, f"{on_clients}; {on_texts}"))
        return trial if won else best

    def _popular(self) -> Iterator[Popular]:
        """Only bare words, so that no address or other markup can be offered to others."""
        for key, own in self._by_key.items():
            chosen = Counter(course for one in own for course, seen in one.seen.items() if seen.clicked or seen.up)
            is_plain = " ".join(words(self.texts[key])) == self.texts[key]
            if chosen and is_plain and len(own) >= self._settings.events.min_clients:
                yield Popular(self.texts[key], len(own), chosen.most_common(1)[0][0])
