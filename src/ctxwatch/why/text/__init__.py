"""Formats the results of `ctxwatch why` for the terminal, the interactive screen and other programs."""
