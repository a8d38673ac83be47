"""The full-screen interface: every Textual app, screen and widget."""
