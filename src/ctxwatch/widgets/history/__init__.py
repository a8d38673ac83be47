"""The screens and widgets of the history browser."""
