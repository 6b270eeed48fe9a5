"""Templates that open in the editor. They are read as text here, and never imported or run."""

import ast
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Template:
    name: str
    language: str  # "python" or "judge"
    description: str
    text: str


@cache
def templates() -> dict[str, Template]:
    """Every template by name: the Python ones, then the judges, each in alphabetical order."""
    found = [*map(_python, sorted(FOLDER.glob("python/*.py"))), *map(_judge, sorted(FOLDER.glob("judges/*.toml")))]
    return {template.name: template for template in found}


def _python(path: Path) -> Template:
    text = path.read_text(encoding="utf-8")
    functions = {node.name: node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)}
    docstring = ast.get_docstring(functions[path.stem]) or ""
    return Template(path.stem, "python", docstring.partition("\n")[0], text)


def _judge(path: Path) -> Template:
    text = path.read_text(encoding="utf-8")
    return Template(path.stem, "judge", tomllib.loads(text)["description"], text)
