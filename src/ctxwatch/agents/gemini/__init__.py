"""Reads Gemini CLI's transcripts."""
