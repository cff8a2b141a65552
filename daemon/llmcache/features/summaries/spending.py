"""Records what summaries have cost and spared, by local day, and enforces the cap on the cost."""

import time
from dataclasses import dataclass

from msgspec import Struct, field

from llmcache.errors import LlmcacheError
from llmcache.features.summaries.private_file import PrivateFile, Versioned
from llmcache.prices import PRICES, Price, money, price_of


class DaySpend(Struct):
    """The cost and the use of summaries: in a day, or in one command or call."""

    dollars: float = 0
    reserved: float = 0
    """For calls in flight, and for those whose daemon died, which may have been billed."""
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    hits: int = 0
    """Replies that used a stored summary."""
    misses: int = 0
    """Replies for which one had to be bought."""
    team_hits: int = 0
    """Files whose summary came from the team's server."""
    tokens_reused: int = 0
    """An estimate of the output that hits of both kinds did not have to pay for."""


class _Days(Versioned):
    days: dict[str, DaySpend] = field(default_factory=dict)


@dataclass
class Reservation:
    date: str
    dollars: float


class CapReached(LlmcacheError):
    """A call's worst case does not fit in what is left of today's cap."""


class SpendLedger:
    """The file `spend.json`. Every change waits for the disk, so make it on a thread."""

    def __init__(self) -> None:
        self._file = PrivateFile("spend.json", _Days)

    def days(self) -> dict[str, DaySpend]:
        return self._file.get().days

    def today(self) -> DaySpend:
        return self.days().get(_date(), DaySpend())

    def reserve(self, amount: float, cap: float) -> Reservation:
        """Sets aside the most that a call can cost. Raises CapReached if that does not fit."""
        with self._file.edit() as content:
            day = content.days.setdefault(date := _date(), DaySpend())
            if (taken := day.dollars + day.reserved) + amount > cap:
                raise CapReached(
                    f"The daily cap of {money(cap)} is reached: {money(taken)} is spent or reserved, and a "
                    f"call may cost {money(amount)}. "
                    "Wait until tomorrow, or run `llmcache summaries on --budget DOLLARS`."
                )
            day.reserved += amount
        return Reservation(date, amount)

    def settle(self, reservation: Reservation, cost: DaySpend) -> None:
        """Replaces a reservation by what the call did cost."""
        cost.reserved = -reservation.dollars
        self.add(cost, reservation.date)

    def add(self, more: DaySpend, date: str = "") -> None:
        with self._file.edit() as content:
            day = content.days.setdefault(date or _date(), DaySpend())
            for name in DaySpend.__struct_fields__:
                setattr(day, name, max(0, round(getattr(day, name) + getattr(more, name), 9)))


def reservation_notice(dollars: float) -> str:
    return (
        f"{money(dollars)} of today's cap is reserved for calls that are in flight, "
        "or that a killed daemon left and that may have been billed."
    )


def charged_price(model: str) -> Price:
    """Returns a model's price. An unknown one counts as the dearest, so that the cap still holds."""
    return price_of(model) or max(PRICES.values())


def _date() -> str:
    return time.strftime("%Y-%m-%d")
