"""Formats an agent's Markdown reply as lines. No escape code, link or markup in it reaches the terminal."""

from functools import lru_cache

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.text import Text
from rich.theme import Theme

from ctxwatch.render.lines import ACCENT, MUTED, Lines
from ctxwatch.safe_text import printable, without_escapes

# With HTML on, `Vec<String>` would lose its end.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("image")
_STYLES = {f"markdown.{name}": "" for name in ("item.bullet", "item.number", "link", "list", "table.header")}
_STYLES |= {f"markdown.{name}": MUTED for name in ("block_quote", "hr", "link_url", "table.border")}
_STYLES |= {f"markdown.{name}": ACCENT for name in ("code", "code_block")}
_CONSOLE = Console(theme=Theme(_STYLES))


class _Heading(markdown.Heading):
    """A heading in bold, at the left."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(self.text.plain, "bold")


class _Code(markdown.CodeBlock):
    """A block of code, indented, with no highlighting."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding.indent(Text(self.text.plain.rstrip(), ACCENT), 2)


class _Reply(markdown.Markdown):
    """Rich's Markdown, without its own colours, and with each link's address written out."""

    elements = markdown.Markdown.elements | {"heading_open": _Heading, "fence": _Code, "code_block": _Code}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for child in (child for block in self.parsed for child in block.children or ()):
            if child.type == "softbreak":  # the clients keep a reply's lines apart
                child.type = "hardbreak"
            elif child.type.startswith(("em_", "strong_")) and "_" in child.markup:  # as in __init__.py
                child.type, child.tag, child.nesting, child.content = "text", "", 0, child.markup


@lru_cache(maxsize=4)
def formatted(reply: str, width: int) -> Lines:
    text = "\n".join(map(printable, without_escapes(reply).expandtabs(4).splitlines()))
    rows = _CONSOLE.render_lines(_Reply(text), _CONSOLE.options.update_width(width), pad=False)
    # An entity such as `&#8238;` has become a character by now.
    return [Text.assemble(*((printable(part.text), part.style or "") for part in row)) for row in rows]
