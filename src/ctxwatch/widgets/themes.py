"""The dark and light themes, which set the exact shade of each named colour, such as "red"."""

from typing import assert_never

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

from ctxwatch.settings.settings import Theme as ThemeSetting


def _palette(background: str, foreground: str, normal: str, frame: str) -> TerminalTheme:
    """Build a terminal palette. `normal` lists red, green, yellow, blue, magenta and cyan."""
    back, fore, bright_black, *hues = (
        Color.parse(colour).rgb for colour in (background, foreground, frame, *normal.split())
    )
    return TerminalTheme(back, fore, [back, *hues, fore], [bright_black, *hues, fore])


def _theme(name: str, palette: TerminalTheme, panel: str) -> Theme:
    colours = palette.ansi_colors
    return Theme(
        name=f"ctxwatch-{name}",
        dark=name == "dark",
        background=palette.background_color.hex,
        foreground=palette.foreground_color.hex,
        surface=panel,
        panel=panel,
        primary=colours[6].hex,
        success=colours[2].hex,
        warning=colours[3].hex,
        error=colours[1].hex,
    )


DARK = _palette("#14161c", "#d8dce6", "#ff6b72 #7fd88f #f2c261 #6ea8fe #d79bf5 #5ccfe6", frame="#454b5e")
LIGHT = _palette("#fbfaf7", "#23262e", "#c4252f #1c7c38 #9a6400 #2459c4 #8a3bb8 #0b7285", frame="#b4b7c0")
THEMES = (_theme("dark", DARK, "#262a36"), _theme("light", LIGHT, "#e9e7e1"))


def theme_name(setting: ThemeSetting) -> str:
    """Return the name by which Textual knows the theme that the user chose."""
    match setting:
        case "dark" | "light":
            return f"ctxwatch-{setting}"
        case "terminal":
            return "ansi-dark"
        case _:
            assert_never(setting)
