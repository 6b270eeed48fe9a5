"""Other databases that a project may read. An address holds a password, so it is kept as a provider's key is."""

from django.db import transaction

from core import audit
from core.encryption import decrypt, encrypt
from core.errors import Refusal
from core.text import clean_name, quoted
from datasets.models import Connection
from projects.models import Project


def save_connection(project: Project, name: str, address: str) -> Connection:
    """Only if it works. It takes the place of one with the same name, whose datasets can then be fetched again."""
    from datasets.readers.query import table_names, without_secrets

    name = clean_name(name)
    table_names(address)
    stored = {"shown_address": without_secrets(address), "encrypted_address": encrypt(address)}
    with transaction.atomic():
        saved, is_new = project.connections.update_or_create(name=name, defaults=stored)
        audit.record(
            f"{'Added' if is_new else 'Changed'} the connection {quoted(name)}, to {saved.shown_address}", project
        )
    return saved


def address_of(connection: Connection) -> str:
    if (address := decrypt(connection.encrypted_address)) is None:
        raise Refusal(f"The address of {quoted(connection.name)} was saved under another secret key. Add it again.")
    return address
