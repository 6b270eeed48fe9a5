"""Finding a provider by name, on the settings page or in the environment, and trying one out."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from threading import Lock
from urllib.parse import urlsplit

from cachetools import TTLCache, cached
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from core.encryption import encrypt
from core.errors import Refusal
from core.text import counted, listed, quoted, storable
from evaluators.judges import protocols
from evaluators.models import Provider

USUAL_ADDRESSES = {
    "OpenAI": "https://api.openai.com/v1",
    "Anthropic": "https://api.anthropic.com",
    "Gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "OpenRouter": "https://openrouter.ai/api/v1",
    "Azure": "https://RESOURCE.openai.azure.com/openai/v1",
    "Ollama": "http://localhost:11434/v1",
    "llama.cpp": "http://localhost:8080/v1",
}
ENVIRONMENT_CONCURRENCY = 16
LIST_KEPT_SECONDS = 60
MOST_SUGGESTED = 1000  # Of one provider's models.


def saved_providers() -> QuerySet[Provider]:
    return Provider.objects.filter(fingerprint="").order_by("name")


def in_environment() -> dict[str, tuple[str, str]]:
    """The address and key of each provider that this process's environment sets. A key goes only to its own."""
    found = {}
    for protocol, maker in ((Provider.Protocol.OPENAI, "OpenAI"), (Provider.Protocol.ANTHROPIC, "Anthropic")):
        address, key = (os.environ.get(f"{protocol.upper()}_{part}", "").strip() for part in ("BASE_URL", "API_KEY"))
        if address or key:
            found[protocol.value] = address or USUAL_ADDRESSES[maker], key
    return found


def provider_names() -> list[str]:
    return sorted({*in_environment(), *saved_providers().values_list("name", flat=True)})


def find_provider(name: str) -> Provider:
    """The environment comes before the settings page."""
    if name in (environment := in_environment()):
        address, key = clean_address(environment[name][0]), clean_key(environment[name][1])
        values = {
            "protocol": name,
            "address": address,
            "encrypted_key": encrypt(key),
            "concurrency": ENVIRONMENT_CONCURRENCY,
        }
        fingerprint = salted_hmac("provider", f"{address} {key}", algorithm="sha256").hexdigest()
        return Provider.objects.get_or_create(name=name, fingerprint=fingerprint, defaults=values)[0]
    if provider := saved_providers().filter(name=name).first():
        return provider
    variable = f", or set {name.upper()}_API_KEY" if name in Provider.Protocol.values else ""
    others = f" There are: {listed(names)}." if (names := provider_names()) else ""
    raise Refusal(
        f"There is no provider named {quoted(name)}. The site admin can add it under Providers{variable}.{others}"
    )


def clean_address(address: str) -> str:
    address = address.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(address)
        is_plain = parts.port != 0 and parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc
    except ValueError:
        is_plain = False
    if not is_plain or parts.query or parts.fragment or not address.isprintable() or " " in address:
        raise Refusal("A provider's address looks like https://api.example.com/v1, with no password or query in it.")
    return address


def clean_key(key: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise Refusal("The key has a character that no key has. Copy it again.")
    return key


def try_connection(provider: Provider) -> str:
    models = _listed_by(provider)
    return f"Connected to “{provider.name}”, which offers {counted(len(models), 'model')}: {listed(models, most=6)}."


def model_names() -> list[str]:
    """To suggest, as `PROVIDER:MODEL`. Of a provider that gives no list, there is only the start."""
    providers = []
    for name in provider_names():
        with suppress(Refusal):
            providers.append(find_provider(name))
    with ThreadPoolExecutor() as threads:
        return list(chain.from_iterable(threads.map(_suggested, providers)))


@cached(TTLCache(100, LIST_KEPT_SECONDS), lambda each: (each.name, each.address, each.encrypted_key), Lock())
def _suggested(provider: Provider) -> list[str]:
    models = []
    with suppress(Refusal):
        models = sorted(_listed_by(provider))[:MOST_SUGGESTED]
    return [storable(f"{provider.name}:{model}") for model in models or [""]]


def _listed_by(provider: Provider) -> list[str]:
    """Asking for its models costs nothing."""
    import requests

    from evaluators.judges.client import Connection

    connection = Connection(provider)
    try:
        with connection.session:
            status, _, reply = connection.send(protocols.url(provider, "models"))
    except requests.RequestException as error:
        raise Refusal(connection.unreachable(error)) from None
    if status in (401, 403):
        raise Refusal(f"{connection.label} refused its key ({connection.complaint(status, reply)}).")
    try:
        return [str(model["id"]) for model in reply["data"]]
    except LookupError, TypeError:
        complaint = connection.complaint(status, reply)
        raise Refusal(
            f"{connection.label} gave no list of models ({complaint}). Should its address end in /v1?"
        ) from None
