"""`ctxwatch why`: explains a bill by its costliest turns, the content paid for, and what to change."""
