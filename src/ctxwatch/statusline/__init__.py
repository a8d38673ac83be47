"""`ctxwatch statusline` and `ctxwatch setup`: print Claude Code's status line, and install it."""
