"""The text and the CSV that `ctxwatch report` prints."""
