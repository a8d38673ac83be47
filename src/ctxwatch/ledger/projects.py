"""Names for projects, as short as they can be while different folders stay apart."""

from collections import Counter
from collections.abc import Iterable

from ctxwatch.ledger.call import LABEL_LENGTH
from ctxwatch.ledger.ledger import Heading
from ctxwatch.text import clean


def project_names(headings: Iterable[Heading]) -> dict[str, str]:
    """By `Heading.root`: `api` alone, but `shop/api` and `blog/api` together."""
    lengths = {heading.root: 1 for heading in headings}
    while True:
        names = {root: "/".join(root.split("/")[-length:]) for root, length in lengths.items()}
        uses = Counter(names.values())
        shared = [root for root, name in names.items() if uses[name] > 1 and name != root]
        if not shared:
            return {root: clean(name[-LABEL_LENGTH:]) for root, name in names.items()}
        for root in shared:
            lengths[root] += 1
