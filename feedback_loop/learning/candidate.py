"""Trains a candidate from sessions and judged queries, one part after another."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from course_ranking.pipeline import Pipeline
from feedback_loop.judgements import Judgements
from feedback_loop.learning.boosts import learn_boosts
from feedback_loop.learning.clicks import ClickModel, fit_clicks
from feedback_loop.learning.examples import (
    Example,
    QueryResults,
    example_of,
    graded_examples,
    has_one_vector,
    results_of,
)
from feedback_loop.learning.gate import Gain, gain, judged_gain, order_of
from feedback_loop.learning.judged import MIN_EXAMPLES, split_judged
from feedback_loop.learning.keywords import learn_links, learn_matcher
from feedback_loop.learning.observations import Session, Split, is_held_out, split_of
from feedback_loop.learning.query_encoder import train_query_encoder
from feedback_loop.learning.recipes import Recipe
from feedback_loop.learning.relevance import train_relevance
from feedback_loop.learning.tuning import export_trainee, with_model
from feedback_loop.learning.weights import learn_factors
from feedback_loop.reports import Trial
from indexer.progress import Progress
from search_core.analysis import words
from search_core.errors import BadRequestError, ModelError
from search_core.inference.card import Kind
from search_core.inference.device import choose_device
from search_core.inference.trainee import Trainee
from search_core.learned import Learned, Popular
from search_core.settings import Settings

#: The most searched texts are learned from, and fewer of them judge each part.
MAX_TEXTS = 5000
_TRIAL_TEXTS = 1000
#: With so many held-out texts, a part that does real harm seldom leads on them by chance.
_MANY_TEXTS = 30
#: A p-value at which judged queries choose a part. Other judged queries then test the whole, more strictly.
_PROMISING = 0.1
#: Of all the examples' loss together, so that much feedback moves a weight further than a little.
_CAUTION = 0.5
#: It serves one catalogue only, so it may move further than the shipped adapter did.
_QUERY_RECIPE = Recipe(rate=1e-3, epochs=3, max_examples=12_000, anchor=0.04)
_RELEVANCE_RECIPE = Recipe(rate=3e-4, epochs=2, max_examples=1000)


@dataclass(frozen=True)
class Candidate:
    pipeline: Pipeline
    #: The exports of models with new adapters.
    models: Mapping[Kind, Path] = field(default_factory=dict)
    #: A model that the pipeline runs on torch, and that is not yet exported.
    trainee: Trainee | None = None

    @property
    def learned(self) -> Learned:
        return self.pipeline.bundle.learned

    def having(self, learned: Learned) -> "Candidate":
        return replace(self, pipeline=self.pipeline.having(learned))

    def trying(self, trainee: Trainee) -> "Candidate":
        return replace(self, pipeline=with_model(self.pipeline, trainee), trainee=trainee)


class Training:
    """Test clients neither teach nor choose anything. Validation clients and held-out texts choose the parts.

    Boosts are not chosen, so once the parts are, those clients and texts teach boosts too.
    """

    def __init__(
        self,
        sessions: Sequence[Session],
        judgements: Judgements | None,
        settings: Settings,
        scratch: Path,
        progress: Progress,
    ) -> None:
        self.judged = split_judged(judgements)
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
        if self.judged:
            general += graded_examples(best.pipeline, self.judged["training"], self._progress)
        start = best
        for name, learn in self._learners(general) if general else ():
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

    def _learners(self, examples: list[Example]) -> Iterator[tuple[str, Callable[[Candidate], Candidate | None]]]:
        """No adapter starts from an earlier refresh's, which has already seen most of these events."""

        def weights(best: Candidate) -> Candidate:
            self._progress.say("Training the fusion weights")
            factors = learn_factors(examples, best.learned.factors, _CAUTION)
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

        def query_encoder(best: Candidate) -> Candidate | None:
            pipeline, usable = best.pipeline, list(filter(has_one_vector, examples))
            if pipeline.embedder is None or len(usable) < MIN_EXAMPLES:
                return None
            start = self._settings.models.adapter_of(pipeline.bundle.manifest.embedder.name)
            return best.trying(
                train_query_encoder(
                    usable, pipeline, pipeline.embedder, start, _QUERY_RECIPE, self._device, self._progress
                )
            )

        def relevance(best: Candidate) -> Candidate | None:
            pipeline, card = best.pipeline, best.pipeline.bundle.manifest.cross_encoder
            if card is None or pipeline.relevance is None or len(examples) < MIN_EXAMPLES:
                return None
            start = self._settings.models.adapter_of(card.name)
            return best.trying(
                train_relevance(examples, pipeline, card, start, _RELEVANCE_RECIPE, self._device, self._progress)
            )

        yield from (("fusion weights", weights), ("query encoder", query_encoder), ("expansion links", links))
        yield from (("semantic matcher", matcher), ("relevance model", relevance))

    def _tried(
        self, name: str, learn: Callable[[Candidate], Candidate | None], best: Candidate, clicks: ClickModel
    ) -> Candidate:
        try:
            if (trial := learn(best)) is None:
                return best
            verdict = self._verdict(name, trial.pipeline, best.pipeline, clicks)
            winner = self._exported(trial) if verdict.won else best
        except ModelError as error:
            verdict, winner = Trial(name, False, str(error)), best
        self.trials.append(verdict)
        return winner

    def _verdict(self, name: str, trial: Pipeline, best: Pipeline, clicks: ClickModel) -> Trial:
        """A part reaches texts that nobody has typed yet, so it must win on texts that it never saw.

        If it wins on the others, it is enough that it changes none of those, or leads on many of them.
        """
        new, old = order_of(trial, self.texts), order_of(best, self.texts)

        def validated(unit: str, sessions: list[Session]) -> Gain:
            counted = self._progress.over(f"Trying the {name} on other {unit}", sessions)
            return gain(new, old, counted, clicks.attention, unit)

        keys = list(self.texts)
        unseen = list(filter(is_held_out, keys))
        on_clients = validated("clients", self.sessions("validation", keys=keys[:_TRIAL_TEXTS]))
        on_texts = validated("texts", self.sessions("training", "validation", keys=unseen[:_TRIAL_TEXTS]))
        is_unchanged = len(on_texts.leads) > 0 and not on_texts.leads.any()
        harmless = is_unchanged or (len(on_texts.leads) >= _MANY_TEXTS and on_texts.leads.sum() > 0)
        won = (on_texts.is_win and on_clients.leads.sum() > 0) or (harmless and on_clients.is_win)
        gains = [on_clients, on_texts] if keys else []
        if self.judged:
            gains.append(on_judged := judged_gain(trial, best, self.judged["validation"], self._progress))
            won = won or (on_judged.p < _PROMISING and not on_clients.is_clear_loss)
        return Trial(name, bool(won), "; ".join(map(str, gains)))

    def _exported(self, candidate: Candidate) -> Candidate:
        """The export is what would serve, so that is what the final gate judges."""
        if (trainee := candidate.trainee) is None:
            return candidate
        self._progress.say(f"Exporting the {trainee.card.kind}")
        folder = self._scratch / trainee.card.kind
        network = export_trainee(trainee, self._settings.models.precision, folder)
        return Candidate(with_model(candidate.pipeline, network), {**candidate.models, trainee.card.kind: folder})

    def _popular(self) -> Iterator[Popular]:
        """Only bare words, so that no address or other markup can be offered to others."""
        for key, own in self._by_key.items():
            chosen = Counter(course for one in own for course, seen in one.seen.items() if seen.clicked or seen.up)
            is_plain = " ".join(words(self.texts[key])) == self.texts[key]
            if chosen and is_plain and len(own) >= self._settings.events.min_clients:
                yield Popular(self.texts[key], len(own), chosen.most_common(1)[0][0])
