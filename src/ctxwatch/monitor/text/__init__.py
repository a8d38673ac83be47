"""Turns a snapshot into the monitor's lines of text and its JSON, without Textual."""
