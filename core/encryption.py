"""Secrets that Hive has to use again, kept in the database under a key that is not."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(stored: str) -> str | None:
    """None if it was encrypted under another secret key."""
    try:
        return _cipher().decrypt(stored).decode()
    except InvalidToken:
        return None


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("core.encryption", "key", algorithm="sha256").digest()))
