"""The exception for a problem that ctxwatch reports to the user in one line, with no traceback."""


class UserError(Exception):
    """A wrong path, option or setting. Its message is one line that names the cause."""
