"""Whether a server answers from what its operator last gave it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from search_core.manifest import in_words


@dataclass(frozen=True)
class Status:
    bundle: str
    courses: int
    #: Why the rules file, the promoted bundle or the file of edits is not the one in use. Empty if it is.
    rules_fault: str
    bundle_fault: str
    edits_fault: str
    #: A line for each rule that matches nothing.
    idle_rules: tuple[str, ...]
    #: What the bundle lacks until the first index run ends.
    pending: tuple[str, ...] = ()

    @property
    def word(self) -> str:
        return "degraded" if self.rules_fault or self.bundle_fault or self.edits_fault else "ok"

    @property
    def warnings(self) -> list[str]:
        """Anyone may read these, so they name no path, course or column."""
        found = []
        if self.pending:
            found.append(f"Searches go by words and spelling. Still to come: {in_words(self.pending)}.")
        if self.rules_fault:
            found.append("rules.toml was refused, so the earlier rules still apply. Run `moocsearch doctor`.")
        if self.bundle_fault:
            found.append("The promoted bundle did not open, so an earlier one still serves. Run `moocsearch doctor`.")
        if self.edits_fault:
            found.append("edits.jsonl could not be taken up, so later edits are missing. Run `moocsearch edits`.")
        if self.idle_rules:
            found.append(f"Rules in rules.toml that match nothing: {len(self.idle_rules)}. Run `moocsearch doctor`.")
        return found


class StatusMetrics(Collector):
    """`status` gives None while no bundle is open."""

    def __init__(self, status: Callable[[], Status | None]) -> None:
        self._status = status

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if status := self._status():
            yield GaugeMetricFamily("moocsearch_rules_refused", "1 if rules.toml was refused", bool(status.rules_fault))
            yield GaugeMetricFamily("moocsearch_rules_unmatched", "Rules that match nothing", len(status.idle_rules))
            yield GaugeMetricFamily(
                "moocsearch_bundle_refused", "1 if the promoted bundle did not open", bool(status.bundle_fault)
            )
            yield GaugeMetricFamily("moocsearch_bundle_early", "1 until the first index run ends", bool(status.pending))
