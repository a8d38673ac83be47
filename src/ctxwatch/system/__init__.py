"""Access to the operating system: files, folders, processes, git checkouts, the terminal and tmux."""
