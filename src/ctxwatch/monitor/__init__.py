"""`ctxwatch`, `watch`, `replay` and `demo`: show or alert on sessions as they run."""
