"""The arithmetic of `ctxwatch why`: splits a bill by turn and by content, and searches it for findings."""
