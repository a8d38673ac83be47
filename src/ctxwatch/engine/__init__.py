"""Reads transcripts and the history, keeps both indexed and cached, and works out sessions' figures."""
