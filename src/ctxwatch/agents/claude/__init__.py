"""Reads Claude Code's transcripts, running processes and status line input."""
