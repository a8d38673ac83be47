"""The tree in the `why` screen, which breaks a bill down and is walked by keyboard or mouse."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widgets import Tree
from textual.widgets.tree import TreeNode

from ctxwatch.render.lines import MUTED
from ctxwatch.why.logic.why import NodePath, TurnRow, Why
from ctxwatch.why.text import outline
from ctxwatch.why.text.outline import Row
from ctxwatch.widgets.page import Page

_OPENS_MORE_FROM = 18


class Outline(Tree[Row]):
    """A tree of a bill's turns and parts. A row's children are added when it is first opened."""

    BINDINGS = [
        Binding("j,down", "cursor_down", show=False, tooltip="Next row"),
        Binding("k,up", "cursor_up", show=False, tooltip="Previous row"),
        Binding(
            "enter", "replay", "replay", key_display="enter", tooltip="Replay the session from that turn"
        ),
        Binding("enter", "select_cursor", "open", key_display="enter"),
        Binding("right,l", "open", show=False, tooltip="Open a row"),
        Binding("left,h", "close", show=False, tooltip="Close a row, or go to the one above it"),
    ]
    ICON_NODE, ICON_NODE_EXPANDED = "▸ ", "▾ "

    class TurnChosen(Message):
        """The user asked to replay the session from a turn."""

        def __init__(self, turn: TurnRow) -> None:
            super().__init__()
            self.turn = turn

    def __init__(self, why: Why, rows: int) -> None:
        """Open as much of the tree as suits a height of `rows`."""
        super().__init__("")
        self.show_root, self.guide_depth, self.show_guides = False, 2, False
        self._why, self._first_turns = why, max(3, rows // 4)
        self._sections = [self.root.add(row.name, row) for row in outline.sections(why)]
        for section in self._sections:
            self._open(section)
        if rows >= _OPENS_MORE_FROM and (parts := self._sections[-1].children) and parts[0].allow_expand:
            self._open(parts[0])

    def render_label(self, node: TreeNode[Row], base_style: Style, style: Style) -> Text:
        if node.data is None:
            return Text()
        depth, above = 0, node.parent
        while above and above.parent:
            depth, above = depth + 1, above.parent
        icon = (
            (self.ICON_NODE_EXPANDED if node.is_expanded else self.ICON_NODE) if node.data.has_rows else "  "
        )
        width = self.app.size.width - Page.MARGINS
        room = width - depth * self.guide_depth - len(icon)
        line = Text.assemble(
            (icon, MUTED), outline.row_line(node.data, self._why.whole.cost_usd or 1, room, width)
        )
        line.stylize(style, 0, len(line.plain.rstrip("█▏▎▍▌▋▊▉ ")))
        return line

    def go_to(self, path: NodePath) -> None:
        """Open the rows that lead to a part, and put the cursor on it."""
        node = self._sections[-1]
        while node.data and (node.data.path != path or node.data.is_fold):
            holder = self._open(node)
            node = [row for row in holder.children if row.data and row.data.path <= path][-1]
        self.call_after_refresh(self.move_cursor, node)

    def _open(self, node: TreeNode[Row]) -> TreeNode[Row]:
        """Show a row's children, and return the node that holds them.

        A fold, which is a row that stands for several others, is replaced by those rows.
        """
        row, holder = node.data, node
        if row is None or node.children:
            return node if node.is_expanded else node.expand()
        if row.is_fold and node.parent:
            holder = node.parent
            node.remove()
        for below in outline.rows_in(row, self._why, self._first_turns):
            holder.add(below.name, below, allow_expand=below.has_rows)
        return holder.expand()

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[Row]) -> None:
        node, line = event.node, event.node.line
        if not node.children and self._open(node) is not node:
            self.call_after_refresh(lambda: self.move_cursor(self.get_node_at_line(line)))

    @property
    def _turn(self) -> TurnRow | None:
        return self.cursor_node.data.turn if self.cursor_node and self.cursor_node.data else None

    def on_tree_node_highlighted(self) -> None:
        self.refresh_bindings()

    def on_click(self, event: events.Click) -> None:
        if event.chain > 1:
            self.action_replay()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "replay" or self._turn is not None

    def action_replay(self) -> None:
        if self._turn:
            self.post_message(self.TurnChosen(self._turn))

    def action_open(self) -> None:
        if (node := self.cursor_node) and node.allow_expand:
            node.expand()

    def action_close(self) -> None:
        if (node := self.cursor_node) and node.is_expanded:
            node.collapse()
        elif node and node.parent is not self.root:
            self.action_cursor_parent()
