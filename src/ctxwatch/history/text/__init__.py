"""The text of the history browser, and of an import's summary."""
