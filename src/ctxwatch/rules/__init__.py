"""The guard's rules, one in each file, shared by the monitor, the hooks and the replay of past sessions."""
