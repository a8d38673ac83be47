"""Works out the figures of `ctxwatch report`, without reading any file."""
