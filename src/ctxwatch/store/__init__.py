"""What ctxwatch keeps on disk: the history, the cache, small state records, and exports."""
