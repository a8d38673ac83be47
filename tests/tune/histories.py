"""Histories for which several levers have something to say."""

from tests.builders import START

OPUS, DAY = "claude-opus-5-6", 86_400
SKILL_CHARACTERS = 400  # of each entry, with its line break


def attach(writer, kind, **fields):
    return writer.line("attachment", attachment={"type": kind} | fields)


def list_skills(writer, names, bare=()):
    entries = [f"- {name}: ".ljust(SKILL_CHARACTERS - 1, "x") for name in names] + [
        f"- {name}" for name in bare
    ]
    return attach(writer, "skill_listing", content="\n".join(entries), names=[*names, *bare])


def sessions(claude, start_up, count=20, days=14, first=START, calls=2, **options):
    """Write sessions at even intervals. `start_up` adds to each what it begins with."""
    writers = []
    for number in range(count):
        writer = claude(f"{first}-{number}", at=first + number * days * DAY / (count - 1), **options).prompt()
        start_up(writer)
        writers.append(writer.calls(calls))
    return writers


def long_and_unbroken(claude, name="long", ttl="1h", **options):
    """A session that should compact sooner, and has no use for the 1-hour cache. Nor has its subagent."""
    writer = claude(name, model=OPUS, ttl=ttl, **options).call().calls(390, 1_500)
    writer.calls(4, 0, read=0)
    subagent = writer.subagent(f"{name}-subagent")
    subagent.model, subagent.ttl = OPUS, ttl
    subagent.call(190_000).calls(9, 0, read=0)
    return writer
