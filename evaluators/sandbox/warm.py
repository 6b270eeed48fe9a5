"""A process that has imported the libraries and forks a child for each job. It never sees code, rows or secrets."""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module

import msgspec

from evaluators.sandbox import child
from evaluators.sandbox.wire import Setting

# What to load ahead for each library that takes long to import. Only these are ever imported unconfined.
LIBRARIES = {
    "numpy": ("numpy",),
    "pandas": ("pandas",),
    "scipy": ("scipy.stats",),
    "sklearn": ("sklearn.feature_extraction.text", "sklearn.metrics"),
    "keyword_overlap": ("sklearn.feature_extraction.text",),
    **{name: (name,) for name in ("requests", "jsonschema", "sqlglot", "sacrebleu", "rapidfuzz", "regex", "asyncio")},
}


def serve(descriptor: int) -> None:
    """Answers a Setting and a socket with a new child's id, and a child's id with its exit status, once killed."""
    with suppress(Exception):  # If it is missing, the child fails to confine itself, and says why.
        import_module("evaluators.sandbox.confine")
    control, own_id = socket.socket(fileno=descriptor), os.getpid()
    while True:
        message, descriptors, _, _ = socket.recv_fds(control, 2**16, 1)
        if not message:
            return
        if not descriptors:
            os.kill(int(message), signal.SIGKILL)
            control.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(int(message), 0)[1]))
            continue
        setting = msgspec.json.decode(message, type=Setting)
        for module in (module for name in setting.libraries for module in LIBRARIES[name]):
            if module not in sys.modules:
                with suppress(ImportError):
                    import_module(module)
                gc.freeze()  # Or each child's first collection would copy every page.
        if (child_id := os.fork()) == 0:
            try:
                control.close()
                line = socket.socket(fileno=descriptors[0])
                child.serve(line.makefile("rb"), line.makefile("wb"), setting, own_id)
            finally:
                os._exit(0)
        os.close(descriptors[0])
        control.send(b"%d" % child_id)
