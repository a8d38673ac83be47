"""Writes the hand-off note, and shortens a session's text to fit in it."""
