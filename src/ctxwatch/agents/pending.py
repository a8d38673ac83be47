"""What has happened since the last call, waiting to be handed to the next."""

from msgspec import Struct

from ctxwatch.ledger.call import Call, Item, Trigger

_MAX_ITEMS = 256
_PROMPT_LABEL_LENGTH = 60


class Pending(Struct, array_like=True, gc=False):
    """The items that have entered the context since the last call, and what triggers the next."""

    trigger: Trigger = "unknown"
    items: list[Item] = []

    def add(self, item: Item) -> None:
        if len(self.items) < _MAX_ITEMS:
            self.items.append(item)
        else:  # keeps the shares right without letting a file of no calls fill the memory
            self.items[-1] = Item("attachment", "other items", self.items[-1].characters + item.characters)

    def prompted(self, text: str, characters: int) -> None:
        self.trigger = "prompt"
        self.add(Item("prompt", text[:_PROMPT_LABEL_LENGTH] or "image", characters))

    def hand_to(self, call: Call) -> None:
        call.trigger, call.items = self.trigger, tuple(self.items)
        self.trigger, self.items = "unknown", []
