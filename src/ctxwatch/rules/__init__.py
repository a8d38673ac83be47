"""The guard's rules, one in each file. The monitor, the hooks and the trial on past sessions all ask them."""
