"""Wording and drawing that several commands share. Nothing here uses Textual."""
