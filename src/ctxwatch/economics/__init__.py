"""The cost model: prices calls, and works out what a session costs and whether a restart would pay."""
