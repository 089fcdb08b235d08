"""Outlines, from Matplotlib's fonts, of the characters that TeX's fonts lack."""

from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.textpath import TextPath

FONT_DIRECTORY = Path(matplotlib.get_data_path(), "fonts", "ttf")
SERIF_FONT, SANS_FONT = FONT_DIRECTORY / "STIXGeneral.ttf", FONT_DIRECTORY / "DejaVuSans.ttf"
FONT_SIZE, OVERSAMPLING = 10, 100
"""Matplotlib approximates a curve by lines about one unit long, so outlines are traced enlarged."""


def has_glyph(font_path: Path, character: str) -> bool:
    return bool(get_font(font_path).get_char_index(ord(character)))


def format_code_point(character: str) -> str:
    return f"[U+{ord(character):04X}]"


@cache
def trace_outline(character: str) -> str | None:
    """Return LaTeX that draws `character` without a package, or None if no font has it."""
    path = next((path for path in (SERIF_FONT, SANS_FONT) if has_glyph(path, character)), None)
    if path is None or not character.isprintable():
        return None
    properties, operators = FontProperties(fname=path, size=FONT_SIZE * OVERSAMPLING), []
    for polygon in TextPath((0, 0), character, prop=properties).to_polygons():
        first, *others = (f"{x:.2f} {y:.2f}" for x, y in np.divide(polygon, OVERSAMPLING))
        operators += [f"{first} m", *(f"{vertex} l" for vertex in others)]
    font = get_font(path)
    font.set_size(FONT_SIZE, 72)
    width = font.load_char(ord(character)).linearHoriAdvance / 2**16
    box = rf"\leavevmode\hbox to {width:.2f}pt{{\pdfliteral{{q {' '.join(operators)} f Q}}\hss}}"
    return rf"\ifdefined\pdfliteral{box}\else {character}\fi{{}}"
