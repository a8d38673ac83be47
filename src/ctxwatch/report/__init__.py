"""`ctxwatch report`: what past sessions cost, where the money went, and what would save the most."""
