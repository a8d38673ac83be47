"""The one error that reaches the user."""


class UserError(Exception):
    """A wrong path, option or setting. Its message is one line that names the cause."""
