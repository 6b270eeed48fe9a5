"""One secret key for all the machines that share a PostgreSQL database.

The database holds a check of the key, so that no machine quietly works with another. Unless HIVE_SECRET_KEY is set, it
also holds the key itself, locked with the database's password: every machine knows that, and no dump contains it.
"""

import secrets
from base64 import urlsafe_b64encode
from contextlib import suppress
from hashlib import scrypt
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import connection
from django.utils.crypto import salted_hmac

from core.errors import Refusal
from core.logs import conceal
from core.models import Site, this_site

ANOTHER_KEY = (
    "This database's secrets are under a secret key that this machine does not have. If the database's password has "
    "just changed, first start Hive on a machine that has worked before. Otherwise set HIVE_SECRET_KEY to the key that "
    "the others use: “hive backup” there says where it is. Only if it is lost, run “hive reset_secret_key”."
)


def key_check(key: str | None = None) -> str:
    """Names a key without giving it away."""
    return salted_hmac("core.secret_key", "check", key, algorithm="sha256").hexdigest()


def agree_on_key() -> None:
    """Take up the database's key, or give it this machine's if it has none."""
    if connection.vendor != "postgresql":
        return
    if not this_site().key_check:
        Site.objects.filter(key_check="").update(key_check=key_check(), wrapped_key=_wrapped())
    site = this_site()
    if site.key_check == key_check():
        return
    # Kept beside this folder's own key, which an SQLite database there may still need.
    copy = _copy_of(site.key_check)
    key = "" if settings.SECRET_KEY_IS_GIVEN else (copy.exists() and copy.read_text()) or _unwrapped(site.wrapped_key)
    if not key or key_check(key) != site.key_check:
        raise Refusal(ANOTHER_KEY)
    if not (copy.exists() and copy.stat().st_size):
        copy.write_text(key)
    settings.SECRET_KEY = conceal(key)


def key_source() -> str:
    """Where a person finds the key that is in use."""
    if settings.SECRET_KEY_IS_GIVEN:
        return "HIVE_SECRET_KEY"
    return str(copy if (copy := _copy_of(key_check())).exists() else settings.DATA_DIR / "secret-key")


def _copy_of(check: str) -> Path:
    return Path(settings.DATA_DIR, f"secret-key-{check[:8]}")


def lock_key_again() -> None:
    """The database's password may have changed, or HIVE_SECRET_KEY have been set."""
    if connection.vendor == "postgresql":
        Site.objects.filter(key_check=key_check()).update(wrapped_key=_wrapped())


def impose_key() -> None:
    Site.objects.filter(id=this_site().id).update(key_check=key_check())
    lock_key_again()


def _wrapped() -> str:
    if settings.SECRET_KEY_IS_GIVEN or not _password():
        return ""
    salt = secrets.token_hex(16)
    return f"{salt}:{_cipher(salt).encrypt(str(settings.SECRET_KEY).encode()).decode()}"


def _unwrapped(wrapped: str) -> str:
    salt, _, token = wrapped.partition(":")
    with suppress(InvalidToken):
        return _cipher(salt).decrypt(token).decode()
    return ""


def _cipher(salt: str) -> Fernet:
    key = scrypt(_password().encode(), salt=salt.encode(), n=2**16, r=8, p=1, maxmem=2**27, dklen=32)
    return Fernet(urlsafe_b64encode(key))


def _password() -> str:
    """As the driver found it, which may have been in PGPASSWORD or a password file."""
    connection.ensure_connection()
    return str(connection.connection.info.password)
