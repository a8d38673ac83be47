# First of all, since ctxwatch takes `time.time` as a default argument when it is imported.
import tests.clock.sitecustomize  # noqa: F401
