"""`ctxwatch demo`: the monitor on invented sessions."""
