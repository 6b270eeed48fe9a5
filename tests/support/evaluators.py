"""Users' evaluators, made as the editor would make them."""

from textwrap import dedent

import tomlkit

from core.encryption import encrypt
from evaluators.choices import Choice
from evaluators.models import Language, Provider


def python(source, name=""):
    return Choice.written(name, Language.PYTHON, dedent(source))


def judge(name="judge", **settings):
    settings = {"model": "mock:gpt-4o", "prompt": "Rate {{ outputs }}", "returns": "boolean", **settings}
    return Choice.written(name, Language.JUDGE, tomlkit.dumps(settings))


def connect(scripted, protocol="openai", **fields):
    """Put a scripted provider on the settings page, as `mock`."""
    fields = {"name": "mock", "address": scripted.address, "encrypted_key": encrypt(scripted.key), **fields}
    return Provider.objects.create(protocol=protocol, **fields)


def answers(count):
    return "answer\n" + "".join(f"row {number}\n" for number in range(count))


def number_in(call):
    return int(call.prompt.split()[2])
