"""The record of a session's calls and events, without prices, and the rules that relate such records."""
