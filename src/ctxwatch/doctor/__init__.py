"""`ctxwatch doctor`: reports what ctxwatch found and could not read, and checks its setup and prices."""
