"""Secrets that Hive has to use again, kept in the database under a key that is not."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from core.logs import conceal


def encrypt(secret: str) -> str:
    return _cipher().encrypt(conceal(secret).encode()).decode()


def decrypt(stored: str, key: str | None = None) -> str | None:
    """None if it was encrypted under another secret key than this, or else Hive's own."""
    try:
        return conceal(_cipher(key).decrypt(stored).decode())
    except InvalidToken:
        return None


def _cipher(key: str | None = None) -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("core.encryption", "key", key, algorithm="sha256").digest()))
