"""What the history browser lists, and for which periods."""
