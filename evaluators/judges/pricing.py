"""What calls cost, in US dollars. None is unknown, which is not zero."""

from contextlib import suppress

from evaluators.models import Provider

BYTES_PER_TOKEN = 4
USUAL_REPLY_TOKENS = 150
FRAMING_TOKENS = 500  # What a provider adds for the schema and the message.


def price(provider: Provider, model: str, input_tokens: int | None, output_tokens: int | None) -> float | None:
    from genai_prices import Usage, calc_price

    if input_tokens is None or output_tokens is None:
        return None
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    with suppress(LookupError):
        return float(calc_price(usage, model, provider_api_url=provider.address).total_price)
    # Behind a gateway, a model that only its maker serves costs what the maker asks. An open one could cost anything.
    for maker in () if "oss" in model else ("openai", "anthropic"):
        with suppress(LookupError):
            return float(calc_price(usage, model, provider_id=maker).total_price)
    return None


def likely_price(provider: Provider, model: str, prompt: str) -> float | None:
    return price(provider, model, len(prompt.encode(errors="replace")) // BYTES_PER_TOKEN + 1, USUAL_REPLY_TOKENS)


def highest_price(provider: Provider, model: str, prompt: str, max_tokens: int) -> float | None:
    """A token is never less than a byte."""
    return price(provider, model, len(prompt.encode(errors="replace")) + FRAMING_TOKENS, max_tokens)
