"""The sessions' panels, and the banner over them."""

from collections.abc import Sequence

from textual.containers import VerticalScroll
from textual.geometry import Region
from textual.strip import Strip

from ctxwatch.render.layout import MOST_COLUMNS, arrange
from ctxwatch.render.overview import banner, most_urgent
from ctxwatch.render.panel import Seat, panel
from ctxwatch.snapshot import Snapshot
from ctxwatch.widgets.line_view import LineView

_FULL_BANNER_FROM_HEIGHT = 18


class Banner(LineView):
    _about: Seat | None = None

    def advise(self, seats: Sequence[Seat], now: float) -> None:
        width, height = self.app.size
        self._about = next(iter(most_urgent(seats)), None)
        self.show(banner(seats, width, now, 3 if height >= _FULL_BANNER_FROM_HEIGHT else 2))

    async def on_click(self) -> None:
        if self._about:
            await self.run_action(f"screen.jump({self._about.number})")


class SessionPanel(LineView, can_focus=True):
    """Draws itself only when it is painted, and from then on only while it stays in view."""

    FOCUS_ON_CLICK = False  # or it would unfold under the pointer, between the press and the release

    def __init__(self, seat: Seat, snapshot: Snapshot) -> None:
        super().__init__()
        self.seat, self._snapshot = seat, snapshot
        self._drawn_at: tuple[int, int] | None = None

    def follow(self, seat: Seat, snapshot: Snapshot, in_view: bool) -> None:
        self.seat, self._snapshot = seat, snapshot
        if self._drawn_at and in_view:
            self.show(panel(seat, *self._drawn_at, snapshot.pain, snapshot.at))
        elif self._drawn_at:
            self._drawn_at = None
            self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._drawn_at != self.size:
            self._drawn_at = self.size
            self.lines = panel(self.seat, *self.size, self._snapshot.pain, self._snapshot.at)
        return super().render_lines(crop)

    async def on_click(self) -> None:
        await self.run_action("screen.details" if self.seat.selected else f"screen.jump({self.seat.number})")


class Board(VerticalScroll, can_focus=False, inherit_bindings=False):
    """A grid, in which the panels of each row share its width."""

    def __init__(self) -> None:
        super().__init__()
        self._panels: dict[str, SessionPanel] = {}
        self._arranged: object = None
        self.styles.grid_size_columns = MOST_COLUMNS

    def seat(self, seats: Sequence[Seat], snapshot: Snapshot, height: int) -> None:
        self._mount_in_order(seats, snapshot)
        rows, top = arrange(seats, self.app.size.width, height), -self.scroll_offset.y
        shape = [(size, [(seat.session.key, seat.selected) for seat in row]) for row, size in rows]
        is_new, self._arranged = shape != self._arranged, shape
        for row, size in rows:
            for seat in row:
                widget = self._panels[seat.session.key]
                widget.follow(seat, snapshot, in_view=-size < top < height and not is_new)
                if is_new:
                    widget.styles.column_span = MOST_COLUMNS // len(row)
                if is_new and seat.selected:
                    self.screen.set_focus(widget, scroll_visible=False)
                    self.call_after_refresh(self.scroll_to_widget, widget)
            top += size
        if is_new:
            self.styles.grid_rows = [size for _, size in rows]
            self.refresh(layout=True)

    def _mount_in_order(self, seats: Sequence[Seat], snapshot: Snapshot) -> None:
        before = self._panels
        self._panels = {
            seat.session.key: before.get(seat.session.key) or SessionPanel(seat, snapshot) for seat in seats
        }
        if list(before) != list(self._panels):
            self.remove_children([before[key] for key in before.keys() - self._panels.keys()])
            self.mount_all([widget for key, widget in self._panels.items() if key not in before])
            places = {widget: place for place, widget in enumerate(self._panels.values())}
            self.sort_children(key=lambda widget: places.get(widget, len(places)))  # type: ignore[call-overload]
