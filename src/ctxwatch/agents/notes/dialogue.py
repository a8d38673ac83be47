"""Follows what the person and the agent said, and pairs each short answer with its question."""

import re

from ctxwatch.ledger.handoff import Request
from ctxwatch.ledger.options import invites_a_reply, options_in, picked_by

_KEPT_REQUESTS, _KEPT_MESSAGES = 12, 4
_SHORT, _LONGEST_ANSWER = 100, 400  # characters
_GREETING = re.compile(r"(?i)(hi|hey|hello|yo|good (morning|afternoon|evening))( \w+)?\W*")
_YES_OR_NO = re.compile(
    r"(?i)\W*(y|n|yes|yeah|yep|yup|no|nope|ok|okay|sure|agreed?|approved?|correct|lgtm|proceed|both|neither"
    r"|go ahead|go for it|sounds good|please do|all of (them|it|those)"
    r"|(let'?s |please )?(do|try|fix|apply|implement) (it|that|this|so|them|those|these|both|all))\b"
)
_CHOICE = re.compile(
    r"(?i)\W*(ok(ay)?\W+)?(let'?s )?((do|go with|go for|take|try|use|just|only) )?(option |number |#|the )?"
    r"(\d\d?\b|[a-h](\W*$|,)|(first|second|third|last|former|latter)( one| option|\W*$))"
)
_LONGEST_DECISION = 40  # beyond this, "ok, now add a flag for it" is a request of its own


class Dialogue:
    """The person's requests, and the agent's latest words."""

    def __init__(self) -> None:
        # These lists are replaced and never changed, so that a save point can hold them as they were.
        self._requests: list[Request] = []  # the first, and the latest few
        self._messages: list[str] = []  # the agent's last few
        self._turn: list[str] = []  # those of them that the person has not replied to
        self._save_points: dict[str, tuple[list[Request], list[str], list[str]]] = {}

    @property
    def first_prompt(self) -> str:
        return self._requests[0].text if self._requests else ""

    @property
    def later_requests(self) -> list[Request]:
        return self._requests[1:]

    @property
    def last_message(self) -> str:
        return self._messages[-1] if self._messages else ""

    def said(self, text: str) -> None:
        if (text := text.strip()) and self._turn[-1:] != [text]:
            self._messages = [*self._messages, text][-_KEPT_MESSAGES:]
            self._turn = [*self._turn, text][-_KEPT_MESSAGES:]

    def retract_summary(self, summary: str) -> None:
        """Take back the last message if it was only the writing of this summary."""
        if self._turn and summary.rstrip().endswith(self._turn[-1]):
            self._messages, self._turn = self._messages[:-1], self._turn[:-1]

    def prompted(self, text: str) -> None:
        if text:
            self.add(Request(text, self._question_for(text)))
            self._turn = []

    def add(self, request: Request) -> None:
        """Add a request. A repeat is listed where it was last made, and an earlier greeting is dropped."""
        if request.text and request not in self._requests[:1]:
            kept = [
                other for other in self._requests if other != request and not _GREETING.fullmatch(other.text)
            ]
            first, *later = [*kept, request]
            self._requests = [first, *later[-_KEPT_REQUESTS:]]

    def begin_with(self, requests: list[Request]) -> None:
        later, self._requests = self._requests, []
        for request in requests + later:
            self.add(request)

    def branch_from(self, place: str) -> None:
        """Set a save point before a prompt or, if `place` already has one, roll back to it."""
        save_point = self._save_points.setdefault(place, (self._requests, self._messages, self._turn))
        self._requests, self._messages, self._turn = save_point

    def _question_for(self, reply: str) -> str:
        if not self._turn or len(reply) > _LONGEST_ANSWER or reply.startswith("/"):
            return ""
        last = self._turn[-1]
        picks, is_choice = picked_by(reply), bool(_CHOICE.match(reply))
        for message in reversed(self._messages if is_choice else self._turn):
            if picks & {option.number for option in options_in(message.splitlines())}:
                return f"{message}\n\n{last}" if message != last and message in self._turn else message
        is_decision = is_choice or _YES_OR_NO.match(reply)
        if invites_a_reply(last):
            return last if is_decision or len(reply) <= _SHORT else ""
        return last if is_decision and len(reply) <= _LONGEST_DECISION else ""
