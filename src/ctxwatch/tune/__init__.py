"""`ctxwatch tune`: recommends cheaper client settings from past sessions, and applies or undoes them."""
