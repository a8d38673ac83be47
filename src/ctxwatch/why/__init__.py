"""`ctxwatch why`: shows which turns, files and commands a bill went on, and what to change."""
