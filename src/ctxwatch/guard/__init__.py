"""`ctxwatch guard`: Claude Code hooks that stop a runaway session and hold back a costly prompt."""
