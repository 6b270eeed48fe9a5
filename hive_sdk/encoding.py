"""Python's values as JSON."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

_SURROGATE = re.compile("[\ud800-\udfff]")


def plain_scalar(value: Any) -> Any:
    """NumPy's as Python's, told without importing NumPy. Its own way would make a time in nanoseconds a number."""
    if getattr(value, "shape", None) != ():
        return value
    return (value.astype(f"{value.dtype.char}8[us]") if _holds_times(value) else value).item()


def _holds_times(value: Any) -> bool:
    """A tensor has a dtype too, but one with no kind."""
    return getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M")


def _plain(value: Any) -> Any:
    """For what JSON has no form of its own: tables, arrays, pydantic's models and, failing those, the text."""
    if (scalar := plain_scalar(value)) is not value:
        return scalar
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return value.to_dicts() if hasattr(value, "to_dicts") else value.to_dict("records")
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if _holds_times(value):
        return list(value)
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
