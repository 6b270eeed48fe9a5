"""Numbers as Excel shows them. The reader of cells knows no formats, so they are read beside it when there are any."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import repeat
from typing import BinaryIO
from xml.etree import ElementTree

from datasets.columns import ShownText
from datasets.readers.limits import MOST_COLUMNS

# Literals, then digits with an optional exponent, then literals. Dates, fractions and the like do not match.
_LITERAL = r"""(?:"[^"]*"|\\.|[_*].|\[\$[^\]]*\]|\[[A-Za-z]+\d*\]|[$€£¥%() +-])*"""
_FORMAT = re.compile(rf"({_LITERAL})([#,]*0*[#,0]*[#0]|)(?:\.(0*)(#*))?(?:[eE]\+(0+))?(,*)({_LITERAL})")
_MASK = re.compile(r"""(?:[0#() -]|\\[() -]|"[() -]+")+""")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_BUILT_IN = {*range(1, 12), *range(37, 45), 48}


class UnreadableFormats(Exception):
    """As in Strict Open XML, and in the styles that some exporters write."""


class Displayed(str):
    """In place of a format: the very text that a cell shows, which OpenDocument keeps."""


def formats_by_row(file: BinaryIO, sheet: str) -> Iterator[list[str]] | None:
    """From the sheet's first row and column. None if no number has a format."""
    if not zipfile.is_zipfile(file):
        return _of_old_workbook(file, sheet)
    archive = zipfile.ZipFile(file)
    if "content.xml" in archive.namelist():
        return _of_open_document(archive, sheet)
    if "xl/styles.xml" not in archive.namelist() or not _has_number_formats(archive.read("xl/styles.xml")):
        return None
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # Of the parts that it does not know, none of which is wanted.
            cells = load_workbook(file, read_only=True, data_only=True)[sheet]
    except Exception as error:  # It raises whatever its parser trips on.
        raise UnreadableFormats from error
    cells.reset_dimensions()
    return ([cell.number_format or "" for cell in row] for row in cells.iter_rows())


def _of_old_workbook(file: BinaryIO, name: str) -> Iterator[list[str]]:
    import xlrd

    file.seek(0)
    book = xlrd.open_workbook(file_contents=file.read(), formatting_info=True, on_demand=True, logfile=io.StringIO())
    formats = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    return ([formats[cell.xf_index] for cell in row] for row in book.sheet_by_name(name).get_rows())


def _of_open_document(archive: zipfile.ZipFile, name: str) -> Iterator[list[str]]:
    is_wanted = False
    for event, element in ElementTree.iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            is_wanted = element.get(f"{_TABLE}name") == name
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            cells: list[str] = []
            for cell in element if is_wanted else ():
                copies = min(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), MOST_COLUMNS)
                lines = (line for line in cell if line.tag.endswith("}p"))
                cells += [Displayed("".join(text for line in lines for text in line.itertext()))] * copies
            yield from repeat(cells, int(element.get(f"{_TABLE}number-rows-repeated", 1)) * is_wanted)
            element.clear()


def shown(plain: str, number_format: str) -> str:
    """`plain` is the number in the General format. What comes back is still that, to all but the texts."""
    if isinstance(number_format, Displayed):
        return ShownText(plain, str(number_format)) if number_format else plain
    sections, number = re.split(r""";(?=(?:[^"]*"[^"]*")*[^"]*$)""", number_format), Decimal(plain)
    has_own_sign = number < 0 and len(sections) > 1
    section = sections[1 if has_own_sign else 2 if not number and len(sections) > 2 else 0]
    match = _FORMAT.fullmatch(section)
    if not match or not (match[2] or match[3]):
        return ShownText(plain, _masked(plain, section)) if _MASK.fullmatch(section) and plain.isdigit() else plain
    before, whole, decimals, optional, exponent, thousands, after = (part or "" for part in match.groups())
    size = abs(number) * (100 if "%" in re.sub(r'"[^"]*"|\\.', "", before + after) else 1)
    size /= 1000 ** len(thousands)
    with localcontext(rounding=ROUND_HALF_UP):
        digits = f"{size:.{len(decimals + optional)}{'E' if exponent else 'f'}}"
    digits, _, power = digits.partition("E")
    units, _, fraction = digits.partition(".")
    units = f"{int(units):,}" if "," in whole else units.lstrip("0").zfill(whole.count("0"))
    fraction = fraction.rstrip("0").ljust(len(decimals), "0")
    text = (
        units
        + (f".{fraction}" if fraction else "")
        + (f"E{int(power) * bool(size):+0{len(exponent) + 1}d}" if power else "")
    )
    sign = "-" if number < 0 and not has_own_sign and Decimal(digits) else ""
    return ShownText(plain, (sign + _literal(before) + text + _literal(after)).strip())


def _masked(digits: str, mask: str) -> str:
    """Such as 000-000-0000. It is filled from the right, and its first place takes what is left over."""
    pieces, left = _literal(mask)[::-1], list(digits)
    first = max(pieces.rfind("0"), pieces.rfind("#"))
    filled = []
    for place, piece in enumerate(pieces):
        filled.append(piece if piece not in "0#" else left.pop() if left else piece.strip("#"))
        filled += reversed(left) if place == first else ()
    return "".join(reversed(filled))


def _has_number_formats(content: bytes) -> bool:
    styles = content.decode(errors="replace")
    codes = dict(re.findall(r'<(?:\w+:)?numFmt (?=[^>]*numFmtId="(\d+)")[^>]*formatCode="([^"]*)"', styles))
    used = re.findall(r'numFmtId="(\d+)"', styles.partition("cellXfs")[2].partition("cellXfs")[0])
    return any(
        re.search("[0#]", re.sub(r"\[.*?\]|s\.0+", "", codes[each])) if each in codes else int(each) in _BUILT_IN
        for each in used
    )


def _literal(text: str) -> str:
    return re.sub(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]', lambda m: m[1] or m[2] or m[3] or "", text)
