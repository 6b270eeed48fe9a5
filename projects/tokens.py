"""Secrets that are shown once. They are long and random, so a quick hash is enough to store."""

import secrets
from hashlib import sha256


def new_token() -> str:
    return secrets.token_hex(24)


def digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
