"""The command line: Hive's own commands in front, and Django's behind them for maintainers."""

import gc
import io
import os
import sys

import django
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

from core.errors import REFUSED
from hive_sdk import __version__


def run(argv: list[str]) -> None:
    os.umask(0o077)
    # A batch of rows is tens of thousands of objects without a cycle, which the default would scan again and again.
    gc.set_threshold(100_000)
    # A thread that talks to the database waits this long for the GIL after each call, if another is computing.
    sys.setswitchinterval(0.0002)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    name = argv[1] if len(argv) > 1 else "help"
    if name in ("version", "--version"):
        print(__version__)
        return
    try:
        django.setup()
    except ImproperlyConfigured as error:
        print(error, file=sys.stderr)
        sys.exit(REFUSED)
    if name in ("help", "--help", "-h") and len(argv) <= 2:
        print(_usage())
    elif name not in (*get_commands(), "help"):
        print(f"There is no command named “{name}”.\n\n{_usage()}", file=sys.stderr)
        sys.exit(REFUSED)
    else:
        execute_from_command_line(["hive", *argv[1:]])


def _usage() -> str:
    from core.commands import HiveCommand

    own = {app.name for app in apps.get_app_configs() if "." not in app.name}
    commands = {name: load_command_class(app, name) for name, app in sorted(get_commands().items()) if app in own}
    lines = [f"  {name:<18}{command.help}" for name, command in commands.items() if isinstance(command, HiveCommand)]
    return "\n".join(["Usage: hive COMMAND", "", *lines, "", "“hive COMMAND --help” lists a command's options."])
