"""What each model costs: the bundled price table, the user's own prices, and matching names to them."""
