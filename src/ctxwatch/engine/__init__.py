"""Reads transcripts and the history, keeps both indexed and cached, and works out sessions' figures.

One call goes from its file to the screen like this:

1. The client appends a line. The file watcher, or the check a second later, wakes `Engine.poll` in
   `engine/engine.py`. Folders are also searched every 2 to 60 seconds, so a failed watcher only slows things.
2. The source is open because its session is live. The agent's cursor decodes the new bytes into a `Call` in
   its `Ledger`.
3. The ledger gets a new manifest, and so a new `Index.cache_key`. No other ledger is touched.
4. `engine/ledgers.py` joins the ledger with any other part of it, from another file or the history, and says
   which of its calls are copies.
5. The `Meter` prices the call, and the `Tally` adds it. `engine/threads.py` starts both from a recent
   checkpoint.
6. `economics/session.py` adds the subagents' sums, when the prompt cache expires, the moves and the advice.
7. The `Snapshot` reaches `widgets/monitor.py`, which paints only what reads differently.
8. Within 20 seconds, and at exit, the ledger goes to the history and the cursor to the cache.

The status line and the hooks stop after step 6, in `engine/session_engine.py`, and load no UI library. Each
first tries a small saved answer, in `statusline/saved_line.py` and `guard/headroom.py`.

The commands that look back use `engine/query.py`. It reads every changed source, on every core, and caches a
summary of each ledger. So only a session that changed, or that a period cuts in two, is priced again. `why`
also needs each call's content, which `why/profiler.py` reads.
"""
