"""Pictures in ASCII keep their widths and their meaning."""

import pytest
from rich.cells import cell_len

from dtcore.ascii import to_ascii
from dtcore.export import CLASS_SHADES
from dtcore.export.palette import CLASS_SYMBOLS


@pytest.mark.parametrize(
    ("drawn", "plain"),
    [
        ("x ≤ 5", "x <=5"),
        ("│≤ 5│", "|<=5|"),
        ("x ≥ −5", "x >=-5"),
        ("78.7% → 79.6%", "78.7% ->79.6%"),
        ("1 − (5/6)² − (1/6)²  = 0.2778", "1 - (5/6)^2 -(1/6)^2 = 0.2778"),
        ("− (5/6)²│", "-(5/6)^2|"),
        ("R² 0.85", "R2 0.85"),
        ("m² 12", "m2 12"),
        ("= Σ(y − mean)²/4", "=sum(y-mean)^2/4"),
        ("−(9/14)·log₂(9/14)", "-(9/14)*log2(9/14)"),
        ("6/12·0.2778", "6/12*0.2778"),
        ("iris · 150 rows", "iris | 150 rows"),
        ("┌─┬─┐ │", "+-+-+ |"),
        ("┏━┻━┓ ┃", "#=#=# #"),
        ("╭┄╮┆╰┄╯", "...:'.'"),
        ("⠉⠒⣀⡇⠀", "'-.: "),
        ("‹ ▶ ▸ ▾ ›", "< > > v >"),
    ],
)
def test_spellings(drawn, plain):
    assert to_ascii(drawn) == plain


def test_every_drawn_glyph_has_a_stand_in():
    glyphs = [chr(code) for code in (*range(0x2190, 0x2400), *range(0x2500, 0x2C00))]
    for glyph in [*(glyph for glyph in glyphs if cell_len(glyph) == 1), *"…·×−²₂Σ‹›•–"]:
        for line in (glyph, f" {glyph}", f"{glyph} ", f"a {glyph}      b"):
            assert to_ascii(line).isascii() and len(to_ascii(line)) == len(line), line


def test_classes_stay_apart_and_are_no_digits():
    assert len({*to_ascii(CLASS_SYMBOLS)}) == len(CLASS_SYMBOLS)
    assert len({*to_ascii(CLASS_SHADES)}) == len(CLASS_SHADES)
    assert not {*to_ascii(CLASS_SYMBOLS)} & {*"0123456789oOlI.,-+"}


def test_a_tables_own_letters_stay_if_they_can_be_encoded():
    line = "纹理 ≤ café Σπάρτη ♥\ufe0f"
    assert to_ascii(line) == "纹理 <=café Σπάρτη ♥\ufe0f"
    assert to_ascii("纹理 ≤ café", "latin-1") == "???? <=café"
    assert to_ascii("纹理 ≤ café", "ascii") == "???? <=caf?"
    assert cell_len(to_ascii(line, "ascii")) == cell_len(line)


@pytest.mark.parametrize(
    ("category", "plain"), [("5±2", "5?2"), ("10³", "10?"), ("10⁻¹²", "10???"), ("101₂", "101?")]
)
def test_no_stand_in_makes_a_category_read_as_another_number(category, plain):
    assert to_ascii(category) == category
    assert to_ascii(category, "ascii") == plain
