"""What a span's call cost, in US dollars, from its tokens. None is unknown, which is not zero."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from math import isclose

# OpenTelemetry's and OpenInference's names, where the price list has others.
PROVIDERS = {
    "az": "azure",
    "gcp": "google",
    "x_ai": "x-ai",
    "xai": "x-ai",
    "mistral_ai": "mistral",
    "mistralai": "mistral",
}
LONGEST_MODEL = 200


def cost_of(model: str, provider: str | None, hour: str, *tokens: float | None) -> float | None:
    """The tokens are those in, those out, and of those in, the ones read from a cache and written to it."""
    if tokens[0] is None or len(model) + len(provider or "") > LONGEST_MODEL:
        return None
    asked, answered, read, written = (int(each or 0) for each in tokens)
    asked += (read + written) * (read + written > asked)  # Some senders count cached tokens apart.
    if (rates := _rates(model, provider, hour, max(asked, 4).bit_length())) is None:
        return None
    if not rates:
        return _price(model, provider, hour, asked, answered, read, written)
    return round(rates[0] * asked + rates[1] * answered + rates[2] * read + rates[3] * written, 12)


@lru_cache(4096)
def _rates(model: str, provider: str | None, hour: str, bits: int) -> tuple[float, ...] | None:
    """Asking the price list takes as long as all the rest of a span's ingest.

    These are the rates for prompts with so many bits in their size. There are none if a tier begins among those.
    """
    fewest, most = 2 ** (bits - 1), 2**bits - 1
    if (low := _price(model, provider, hour, fewest, 0, 0, 0)) is None:
        return None
    probes = ((0, 0, 0), (1000, 0, 0), (0, most, 0), (0, 0, most))
    high, answering, reading, writing = (_price(model, provider, hour, most, *probe) or 0 for probe in probes)
    if not isclose(low / fewest, high / most):
        return ()
    return high / most, (answering - high) / 1000, (reading - high) / most, (writing - high) / most


def _price(
    model: str, provider: str | None, hour: str, asked: int, answered: int, read: int, written: int
) -> float | None:
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=asked, output_tokens=answered, cache_read_tokens=read, cache_write_tokens=written)
    name, moment = (provider or "").lower().partition(".")[0], datetime.fromisoformat(hour).replace(tzinfo=UTC)
    with suppress(LookupError, ValueError):
        found = calc_price(usage, model, provider_id=PROVIDERS.get(name, name) or None, genai_request_timestamp=moment)
        return float(found.total_price)
    return None
