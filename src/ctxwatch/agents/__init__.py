"""Finds each coding agent's transcripts and decodes them into ledgers.

To add an agent, with `agents/pi/` as the example:

1. Write its `Agent`, which names its folders and sources, and spells its commands, such as `/clear`, in a
   `Dialect`. The `Agent` imports the rest of its package only when asked.
2. Write the `Cursor` that reads a source into ledgers. For JSON lines, extend `Tail` and write `feed`, which
   changes nothing and raises `ValueError` on a line that it cannot read. Keep all state in fields, so that it
   can be saved. Set the ledger's `ending` to the agent's last words or open tool calls.
3. For a hand-off note, write `read_handoff`, which tells a `Notebook` what was said and done. For `x` to
   paste into the client, give the `Dialect` an `input_box`, and write `open_sessions`.
4. Describe the client's settings files and default limits in a `ClientSettings`, in `clients/`.
5. List the agent in `agents/registry.py`, and in the contract "Only the registry knows the agents" in
   `pyproject.toml`.
6. If its models have no prices yet, add their provider to `scripts/generate_prices.py`.

No other package asks which agent it has. If one needs to, add a field to `Dialect` or `Call`.

Every decoder takes a negative count for zero. A prompt count that is below the call's own cache reads is
taken to have left those reads out.
"""
