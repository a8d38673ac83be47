"""Works out what the guard would have done in past sessions, and what followed when it did act."""
