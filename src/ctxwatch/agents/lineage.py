"""Which file belongs to which session."""

from collections.abc import Mapping

from ctxwatch.ledger.ledger import Heading


def group_by_session(headings: Mapping[str, Heading]) -> dict[str, list[str]]:
    """Each session's main path, with the paths of its helpers. A subagent with no parent stands alone."""
    paths = sorted(headings)
    by_id: dict[str, str] = {}
    for path in paths:
        by_id.setdefault(headings[path].id, path)

    families: dict[str, list[str]] = {}
    for path in paths:
        line = [path]
        while (parent := by_id.get(headings[line[-1]].parent_id or "")) and parent not in line:
            line.append(parent)
        root = path if parent else line[-1]  # files that name each other as parent all stand alone
        helpers = families.setdefault(root, [])
        if path != root:
            helpers.append(path)
    return families
