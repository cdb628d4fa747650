"""Which spellings of a category mean the same."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from wbm.files.numbers import DIGITS, MARKS
from wbm.files.options import Mark
from wbm.files.wording import folded

# Spellings that are chosen, and no slips of the shift key: mM, the genotype Aa, version 1.10.
DELIBERATE = re.compile(r".*[a-z][A-Z].*|(?i:([a-z])\1)|\d+\.\d*[1-9]0+")


def label(cell: str, style: Mark = "point") -> str:
    """One spelling of a category: without letter case, and with numbers written out exactly.

    >>> label("2.0"), label("+02"), label("1.2e+20"), label(" North  Sea"), label("2,50", "comma")
    ('2', '2', '120000000000000000000', 'north sea', '2.5')
    """
    cell = folded(cell).replace("\N{MINUS SIGN}", "-")
    code = re.fullmatch(r"\d+e\d+", cell)  # 12E3: programs write a sign after the e
    if code or not re.fullmatch(f"[+-]?{DIGITS[style]}", cell):
        return cell.removesuffix(" 00:00:00")
    mark, other = MARKS[style]
    number = Decimal(re.sub(f"[{other} ']", "", cell).replace(mark, "."))
    whole, _, fraction = f"{number or 0:f}".partition(".")
    return f"{whole}.{fraction.rstrip('0')}".rstrip(".")


def clashes(spellings: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The labels that would merge a deliberate spelling with another one."""
    counts, pairs = Counter(labels), zip(spellings, labels, strict=True)
    return sorted({one for cell, one in pairs if counts[one] > 1 and DELIBERATE.fullmatch(cell)})
