"""Collects the facts for a hand-off note, which lets a new session carry on an old session's work."""
