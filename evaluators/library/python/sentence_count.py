from typing import Any

import regex

from hive_sdk import evaluator
from hive_sdk.texts import output_text

# A full stop after one of these does not end a sentence.
ABBREVIATIONS = ["Mr", "Mrs", "Ms", "Dr", "Prof", "St", "vs", "e.g", "i.e", "Fig", "ул", "им", "проф", "см"]

# Abbreviations, initials, and the numbers of a list's items.
NOT_AN_END = regex.compile(
    r"\b\L<short>\.|\b\p{Lu}\.(?= ?\p{Lu}\.)|(?<=\b\p{Lu}\. ?)\p{Lu}\.|^ *\d+\.(?= )",
    short=ABBREVIATIONS,
    flags=regex.MULTILINE,
)
# Chinese and Japanese put no space after a sentence. Elsewhere, one ends before a space and no small letter.
END = regex.compile(r"""[。！？\n]|(?<=\p{Han})[!?]|(?<![.!?…؟।])[.!?…؟।]++["'”’»)*]*+ ++(?!\p{Ll})""")


@evaluator(returns="number", direction=None)
def sentence_count(outputs: Any) -> int:
    """How many sentences the output has. A heading or a list's item counts as one."""
    pieces = END.split(NOT_AN_END.sub("", output_text(outputs)))
    return sum(any(map(str.isalnum, piece)) for piece in pieces)
