"""Python's values as JSON."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

_SURROGATE = re.compile("[\ud800-\udfff]")


def _plain(value: Any) -> Any:
    """For what JSON has no form of its own: arrays, pydantic's models and, failing those, the text."""
    for method in ("tolist", "model_dump"):
        if callable(convert := getattr(value, method, None)):
            return convert()
    if isinstance(value, Iterator) or hasattr(value, "__anext__"):
        raise TypeError(f"A {type(value).__name__} cannot be stored. Join or list what it gives.")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, float):
        return float(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else "".join(str(value))


_encode = msgspec.json.Encoder(enc_hook=_plain).encode
encode_sorted = msgspec.json.Encoder(enc_hook=_plain, order="sorted").encode


def encode(value: Any) -> bytes:
    """NaN becomes null, and half a surrogate pair U+FFFD."""
    try:
        return _encode(value)
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(value, enc_hook=_plain), ensure_ascii=False)
        return _encode(json.loads(_SURROGATE.sub("\ufffd", text)))
