"""Reads OpenCode's sessions from its SQLite database, or from the JSON files of older versions."""
