"""The text and the JSON that `ctxwatch tune` prints."""
