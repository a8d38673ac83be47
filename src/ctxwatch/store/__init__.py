"""What ctxwatch keeps on disk: the history, the cache, small state records, and exports.

A transcript that is read again is joined call by call to its stored ledger, so a transcript that shrinks
loses nothing. To make a decoder's correction reach the history, raise `_EDITION` in `agents/cursor.py`. The
new reading then wins wherever the two differ, and replaces the prompts and streaks of the time that it
covers. If the old reading stored something that is not a call, have the decoder call `Ledger.withdraw` with
its key on meeting that record again. `tests/store/test_corrections.py` has examples.

Add a field to a stored class only at the end, and with a default. With any change to such a class, append a
migration in `store/history_file.py` and raise `FORMAT` in `store/transfer.py`, so that an older ctxwatch
leaves the new data alone. Within one format, the sessions of an agent that this version does not read are
skipped and kept, and only `forget --all` removes them.

Each release freezes a history and an export in `tests/store/`, and a journal and the guard's records in
`tests/clients/`. Every later version must open them whole. The cache needs no such care, since any edit to
the code invalidates it.
"""
