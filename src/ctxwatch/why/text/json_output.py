"""Formats `ctxwatch why` as JSON, and as folded stacks for flame graphs. The field names are public."""

from collections.abc import Iterator, Sequence

from ctxwatch.render.json_output import SCHEMA, iso_time
from ctxwatch.why.logic.findings import Finding
from ctxwatch.why.logic.why import Node, Why
from ctxwatch.why.text.findings import finding_words

_TURN_FIELDS = ("began_by", "label", "calls", "context_tokens", "cost_usd", "carried_usd")


def why_json(why: Why) -> dict[str, object]:
    return {
        "schema": SCHEMA,
        "cost_usd": why.whole.cost_usd,
        "cost_is_lower_bound": why.is_lower_bound,
        "sessions": why.whole.sessions,
        "calls": why.whole.calls,
        "unpriced_calls": why.whole.unpriced_calls,
        "client_priced_models": why.client_priced_models,
        "findings": [_finding(finding, why) for finding in why.findings],
        "turns": [
            {"session": turn.session, "at": iso_time(turn.at)}
            | {name: getattr(turn, name) for name in _TURN_FIELDS}
            for turn in why.turns
        ],
        "parts": why.parts,
    }


def folded_stacks(parts: Sequence[Node]) -> Iterator[str]:
    """Yield a line for each leaf of the tree, in cents. Rounding the running total keeps their sum exact."""
    so_far = 0.0
    for names, usd in _leaves(parts):
        before, so_far = so_far, so_far + 100 * usd
        if cents := round(so_far) - round(before):
            yield f"{';'.join(name.replace(';', ',') for name in names)} {cents}"


def _finding(finding: Finding, why: Why) -> dict[str, object]:
    what, advice = finding_words(finding, why.dialect)
    subject = finding.subject or None
    return {
        "kind": finding.kind,
        "cost_usd": finding.cost_usd,
        "subject": subject,
        "text": what,
        "advice": advice,
    }


def _leaves(parts: Sequence[Node], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], float]]:
    for node in parts:
        if node.parts:
            yield from _leaves(node.parts, (*above, node.name))
        else:
            yield (*above, node.name), node.cost_usd
