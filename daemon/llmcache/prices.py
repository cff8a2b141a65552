"""Holds Anthropic's list prices, in dollars per million tokens."""

import re
from typing import NamedTuple

# Source code has more tokens than this makes out, so a saving is understated.
CHARACTERS_PER_TOKEN = 4
LONG_PROMPT_TOKENS = 100_000
LONG_PROMPT_FACTOR = 5


class Price(NamedTuple):
    """A model's rates for each kind of token."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    """For the five-minute cache."""

    def dollars(
        self, input: float = 0, output: float = 0, cache_read: float = 0, cache_write: float = 0
    ) -> float:
        """Returns the cost of one request with these numbers of tokens."""
        rates = self.for_prompt(input + cache_read + cache_write)
        tokens = (input, output, cache_read, cache_write)
        return sum(rate * count for rate, count in zip(rates, tokens, strict=True)) / 1e6

    def for_prompt(self, tokens: float) -> "Price":
        """Returns the fixed rates for prompts of this size, to price part of a request or many requests."""
        return self

    def with_hour_cache(self) -> "Price":
        """Returns these rates with cache writes that last an hour."""
        return self._replace(cache_write=2 * self.input)


class TieredPrice(Price):
    """The rates of a model that charges more for the whole of a request whose prompt is long."""

    def for_prompt(self, tokens: float) -> Price:
        factor = LONG_PROMPT_FACTOR if tokens > LONG_PROMPT_TOKENS else 1
        return Price(*(rate * factor for rate in self))


_MODELS_AT = {
    TieredPrice(0.10, 0.50, 0.01, 0.125): "haiku-5-5",
    Price(1, 5, 0.10, 1.25): "haiku-4-5",
    Price(2, 10, 0.10, 2.5): "sonnet-5-6 sonnet-5-5",
    Price(2, 10, 0.20, 2.5): "sonnet-5",
    Price(3, 15, 0.30, 3.75): "sonnet-4-6 sonnet-4-5",
    Price(4, 20, 0.20, 5): "opus-5-6 opus-5-5",
    Price(5, 25, 0.50, 6.25): "opus-5 opus-4-8 opus-4-7 opus-4-6 opus-4-5",
    Price(8, 40, 0.20, 10): "fable-5-2",
    Price(10, 50, 0.25, 12.5): "fable-5-1",
    Price(10, 50, 1, 12.5): "fable-5",
}
PRICES = {f"claude-{name}": price for price, names in _MODELS_AT.items() for name in names.split()}


def price_of(model: str) -> Price | None:
    """Looks up a model in any provider's spelling, such as `us.anthropic.claude-haiku-4-5-20251001-v1:0`."""
    # A version's numbers have one or two digits, which tells them from a date.
    name = re.search(r"claude-[a-z]+(?:-\d\d?(?!\d)){1,2}", model.lower().replace(".", "-"))
    return PRICES.get(name[0]) if name else None


def money(dollars: float) -> str:
    """Formats dollars so that small amounts keep their digits: `$1.20`, `-$0.0123`."""
    size = abs(dollars)
    return f"{'-' if dollars < 0 else ''}${size:,.{4 if 0 < size < 0.1 else 2}f}"
