"""The levers: changes to how a client is set up that would cost less, each judged on past sessions.

To add a lever, subclass `Lever` in one file here, with `levers/lifetime.py` as the example. List it in
`levers/registry.py`, and in the help in `commands/help_pages.py`.

- `measure` works out what the lever needs to know of one ledger. The result is cached with the ledger's
  summary. A ledger that would run differently today is measured again, with its `Baseline` in `priced.today`.
- `recommend` weighs one agent's results against its client's settings, and returns a `Proposal`. Its
  `effects` give each ledger's `Scenario`, so that `levers/rerun.py` can price several levers together.
- `changes` lists the settings to write, and `writes` says when `--apply` writes them.
"""
