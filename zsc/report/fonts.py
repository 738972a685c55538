"""Draw a user's names in any script for which a font is installed, or else refuse."""

from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from zsc.errors import ZscError

USUAL = "DejaVu Sans"


class MissingFont(ZscError):
    """No installed font can draw some text."""


def choose_fonts(figure: Figure) -> None:
    """Give each text that needs them further fonts to fall back on."""
    for text in figure.findobj(Text):
        words = text.get_text()
        letters = [letter for letter in words if not letter.isascii() and letter.isprintable()]
        families = dict.fromkeys([USUAL, *map(_family_with, letters)])
        if "" in families:
            raise MissingFont(
                f"no installed font can draw {words!r}; rename it, or install a font for its "
                "script, such as Noto Sans"
            )
        if len(families) > 1:
            text.set_fontfamily(list(families))


@cache
def _family_with(letter: str) -> str:
    manager = font_manager.fontManager
    if font_manager.get_font(manager.findfont(USUAL)).get_char_index(ord(letter)):
        return USUAL
    _add_new_fonts()
    for font in sorted(manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        boxes = font.name.startswith("Last Resort")  # which has a placeholder for everything
        if not boxes and font_manager.get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return ""


@cache
def _add_new_fonts() -> None:
    """Matplotlib keeps its list on disk, and misses the fonts that were installed later."""
    font_manager.fontManager.ttflist = font_manager.FontManager().ttflist
