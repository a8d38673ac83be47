"""A terminal monitor of what coding-agent sessions cost."""
