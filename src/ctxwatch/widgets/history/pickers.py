"""The history browser's controls for choosing a period or a grouping, by keyboard or mouse."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Label, OptionList, Static

from ctxwatch.history.logic.periods import Period, usual_periods
from ctxwatch.quantities import duration_or_date, end_of
from ctxwatch.widgets.pop_up import Choices, PopUp

T = TypeVar("T")


class Chip(Static):
    """A word that runs one of its screen's actions when clicked."""

    def __init__(self, label: str, action: str, classes: str = "") -> None:
        super().__init__(label, markup=False, classes=classes)
        self._action = action

    def show(self, label: str) -> None:
        if label != self.content:  # an update lays the whole screen out again
            self.update(label)

    async def on_click(self) -> None:
        await self.run_action(f"screen.{self._action}")


class Picker(ModalScreen[T | None], PopUp[T | None]):
    """A pop-up list that returns the chosen value, or None if it is dismissed."""

    AUTO_FOCUS = "OptionList"
    BINDINGS = [
        Binding("escape,q", "dismiss"),
        Binding("j", "app.simulate_key('down')"),
        Binding("k", "app.simulate_key('up')"),
    ]

    def __init__(self, title: str, choices: Mapping[str, T], current: str) -> None:
        super().__init__()
        self._choices = list(choices.values())
        self._list = Choices(*choices, markup=False, compact=True)
        self._list.highlighted = list(choices).index(current) if current in choices else 0
        self._box = Vertical()
        self._box.border_title = title

    def compose(self) -> ComposeResult:
        with self._box:
            yield self._list
            yield from self.extras()

    def extras(self) -> ComposeResult:
        return ()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._choices[event.option_index])

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss(None)


class PeriodPicker(Picker[Period]):
    """A picker of the usual periods, in which dates can also be typed as for `--since` and `--until`."""

    def __init__(self, current: str, now: float) -> None:
        super().__init__("Period", {period.name: period for period in usual_periods(now)}, current)
        self._now = now
        self._dates = Input(placeholder="or type 2026-05-03 2026-05-09", compact=True, select_on_focus=False)
        self._complaint = Label(markup=False)

    def extras(self) -> ComposeResult:
        return self._dates, self._complaint

    def on_key(self, event: events.Key) -> None:
        if self.focused is not self._dates and event.character and event.character.isdecimal():
            self.set_focus(self._dates)
            self._dates.insert_text_at_cursor(event.character)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.dismiss(self._period(event.value))
        except ValueError as error:
            self._complaint.update(str(error))
            self._complaint.display = True

    def _period(self, typed: str) -> Period:
        first, *rest = [word for word in typed.replace("..", " ").split() if word not in ("to", "-")] or [""]
        start = duration_or_date(first)
        since = max(0.0, start.timestamp() if isinstance(start, datetime) else self._now - start)
        until = end_of(" ".join(rest)) if rest else math.inf
        if since > min(until, self._now):
            raise ValueError("it would end before it begins")
        return Period.between(since, until, self._now)
