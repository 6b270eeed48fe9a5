"""Numbers as Excel shows them. The reader of cells knows no formats, so they are read beside it when there are any."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import BinaryIO

from datasets.columns import ShownText

# Literals, then digits with an optional exponent, then literals. Dates, fractions and the like do not match.
_LITERAL = r"""(?:"[^"]*"|\\.|[_*].|\[\$[^\]]*\]|\[[A-Za-z]+\d*\]|[$€£¥%() +-])*"""
_FORMAT = re.compile(rf"({_LITERAL})([#,]*0*[#,0]*[#0]|)(?:\.(0*)(#*))?(?:[eE]\+(0+))?({_LITERAL})")
_BUILT_IN = {*range(1, 12), *range(37, 45), 48}


def formats_by_row(file: BinaryIO, sheet: str) -> Iterator[list[str]] | None:
    """From the sheet's first row and column. None unless it is an .xlsx file in which some numbers have a format."""
    if not _has_number_formats(file):
        return None
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # Of the parts that it does not know, none of which is wanted.
        cells = load_workbook(file, read_only=True, data_only=True)[sheet]
    cells.reset_dimensions()
    return ([cell.number_format or "" for cell in row] for row in cells.iter_rows())


def shown(plain: str, number_format: str) -> str:
    """`plain` is the number in the General format. What comes back is still that, to all but the texts."""
    sections, number = re.split(r""";(?=(?:[^"]*"[^"]*")*[^"]*$)""", number_format), Decimal(plain)
    has_own_sign = number < 0 and len(sections) > 1
    section = sections[1 if has_own_sign else 2 if not number and len(sections) > 2 else 0]
    match = _FORMAT.fullmatch(section)
    if not match or not (match[2] or match[3]):
        return plain
    before, whole, decimals, optional, exponent, after = (part or "" for part in match.groups())
    size = abs(number) * (100 if "%" in re.sub(r'"[^"]*"|\\.', "", before + after) else 1)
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


def _has_number_formats(file: BinaryIO) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        if "xl/styles.xml" not in archive.namelist():
            return False
        styles = archive.read("xl/styles.xml").decode(errors="replace")
    codes = dict(re.findall(r'<(?:\w+:)?numFmt (?=[^>]*numFmtId="(\d+)")[^>]*formatCode="([^"]*)"', styles))
    used = re.findall(r'numFmtId="(\d+)"', styles.partition("cellXfs")[2].partition("cellXfs")[0])
    return any(
        re.search("[0#]", re.sub(r"\[.*?\]|s\.0+", "", codes[each])) if each in codes else int(each) in _BUILT_IN
        for each in used
    )


def _literal(text: str) -> str:
    return re.sub(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]', lambda m: m[1] or m[2] or m[3] or "", text)
