import difflib


def diff_lines(old: str, new: str) -> list[tuple[str, str]]:
    """Each line with its mark: added, removed, same, or gap."""
    marks = {"+": "added", "-": "removed", " ": "same"}
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=4))[3:]
    return [(marks[line[0]], line) if line[0] in marks else ("gap", "⋯") for line in lines]
