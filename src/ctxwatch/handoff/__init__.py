"""`ctxwatch handoff`: writes a note from which a new session can continue an old session's work."""
