"""The spans of time that an operator can look at."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from search_core.events import EPOCH


@dataclass(frozen=True)
class Period:
    """Whole hours or days in UTC, of which the last is still running."""

    name: str
    label: str
    step: timedelta
    steps: int

    @property
    def is_hourly(self) -> bool:
        return self.step < timedelta(1)

    def start(self, now: datetime) -> datetime:
        return now - (now - EPOCH) % self.step - self.step * (self.steps - 1)


PERIODS = {
    period.name: period
    for period in (
        Period("24h", "24 hours", timedelta(hours=1), 24),
        *(Period(f"{days}d", f"{days} days", timedelta(1), days) for days in (7, 30, 90)),
    )
}
