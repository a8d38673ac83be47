"""Reads Codex CLI's transcripts, which it calls rollouts."""
