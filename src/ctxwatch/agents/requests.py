"""Describes a tool call that may wait for the user: a question, a plan or a request for permission."""

from ctxwatch.agents.fields import text_of
from ctxwatch.ledger.ending import SUBJECT_LENGTH, Action, OpenCall

_ASKING = frozenset({"AskUserQuestion", "request_user_input", "question", "questionnaire", "ask_user"})


def request(key: object, at: float, action: Action, subject: str, blocks_at: float | None = None) -> OpenCall:
    """Describe an open tool call. A cut subject ends in "…", since a command's end can be what matters."""
    if len(subject) > SUBJECT_LENGTH:
        subject = f"{subject[:SUBJECT_LENGTH]}…"
    return OpenCall(text_of(key), at, action, subject, blocks_at)


def is_for_plans(tool: object) -> bool:
    return text_of(tool).lower() in ("exitplanmode", "exit_plan_mode")


def is_for_questions(tool: object) -> bool:
    return text_of(tool) in _ASKING


def question_request(key: object, arguments: object, at: float) -> OpenCall:
    """Describe the call of a tool for questions: the first question, with its options."""
    from ctxwatch.agents.questions import questions_asked  # few calls ask, and the status line counts imports

    first, *others = questions_asked(arguments)
    options = " / ".join(label for label, _ in first.options)
    parts = first.words, f"({options})" if options else "", f"and {len(others)} more" if others else ""
    return request(key, at, "ask", " ".join(filter(None, parts)), blocks_at=at)
