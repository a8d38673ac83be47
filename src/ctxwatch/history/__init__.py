"""`ctxwatch history` and `ctxwatch forget`: browse, export, import and remove past sessions."""
