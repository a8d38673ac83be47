"""ctxwatch's own settings, and the reader of its config.toml."""
