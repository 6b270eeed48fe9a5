"""What Hive is told about a program: which evaluators it should run itself, and which code this is."""

import inspect
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from math import isfinite
from typing import Any

from hive_sdk.built_in import BuiltIn
from hive_sdk.classes import BUILT_IN_CLASSES, BaseEvaluator
from hive_sdk.contract import Evaluator
from hive_sdk.local import AnyEvaluator

GIT_SECONDS = 5


def split_evaluators(given: Iterable[AnyEvaluator]) -> tuple[list[Any], list[AnyEvaluator]]:
    """Those for Hive, as its API names them, and the local ones. A built-in is the same in whatever form it comes."""
    for_hive: list[Any] = []
    local: list[AnyEvaluator] = []
    for each in given:
        if isinstance(each, BaseEvaluator) and type(each) in BUILT_IN_CLASSES.values():
            for_hive.append(each.name)
        elif isinstance(each, BuiltIn):
            for_hive.append({"name": each.name, "column": each.column, "model": each.model})
        else:
            (for_hive if isinstance(each, str) else local).append(each)
    return for_hive, local


def described(evaluator: Evaluator, given: AnyEvaluator) -> dict[str, Any]:
    passing = evaluator.passing and [end if end is None or isfinite(end) else None for end in evaluator.passing]
    settings = {"direction": evaluator.direction, "passing": passing, "returns": evaluator.returns}
    return {"name": evaluator.name, "version": code_version(given), **settings}


def git_state() -> dict[str, Any]:
    """Of the working folder, if it is in a repository."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
        lines = subprocess.run(
            command, capture_output=True, check=True, timeout=GIT_SECONDS, text=True, errors="replace"
        ).stdout.splitlines()
        facts = dict(line.split(" ", 2)[1:] for line in lines if line.startswith("# branch."))
        if facts["branch.oid"] != "(initial)":
            is_dirty = any(not line.startswith("#") for line in lines)
            return {"git_commit": facts["branch.oid"], "git_branch": facts["branch.head"], "git_dirty": is_dirty}
    return {}


def code_version(given: object) -> str:
    """A hash of its own source, without what it calls."""
    code = given.function if isinstance(given, Evaluator) else given
    code = code.func if isinstance(code, partial) else code
    try:
        return sha256(inspect.getsource(code if inspect.isroutine(code) else type(code)).encode()).hexdigest()[:12]
    except OSError, TypeError:
        return ""
