"""Finds each coding agent's transcripts and decodes them into ledgers."""
