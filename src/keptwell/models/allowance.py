"""The daily cap on language-model tokens, shared by every process that uses the home folder."""

from datetime import UTC, datetime, time, timedelta
from pathlib import Path

from keptwell.errors import ModelError
from keptwell.settings import Settings


class AllowanceSpent(ModelError):
    """Today's tokens are used up. The same call can work after `resets_at`."""

    def __init__(self, message: str, resets_at: datetime) -> None:
        super().__init__(message)
        self.resets_at = resets_at


class Allowance:
    """A file for each UTC day with a line for each request: appending needs no lock."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.limit = settings.daily_tokens
        """Tokens a day; 0 means no cap."""

    def used(self) -> int:
        """Return the tokens sent and received today."""
        try:
            lines = self._ledger().read_bytes().split()
        except FileNotFoundError:
            return 0
        return sum(int(line) for line in lines if line.isdigit())

    def check(self) -> None:
        if self.limit and (used := self.used()) >= self.limit:
            raise AllowanceSpent(
                f"Language models have used {used:,} tokens today, and daily_tokens is {self.limit:,}. "
                "Wait until midnight UTC, or raise daily_tokens.",
                datetime.combine(datetime.now(UTC).date() + timedelta(days=1), time(), UTC),
            )

    def spend(self, tokens: int) -> None:
        ledger = self._ledger()
        self._settings.make_home()
        ledger.parent.mkdir(exist_ok=True)
        for earlier in ledger.parent.glob("*.txt"):
            if earlier.name < ledger.name:
                earlier.unlink(missing_ok=True)
        with ledger.open("ab") as lines:
            lines.write(b"%d\n" % tokens)

    def _ledger(self) -> Path:
        return self._settings.home / "tokens" / f"{datetime.now(UTC).date()}.txt"
