"""Reads the transcripts of the pi coding agent."""
