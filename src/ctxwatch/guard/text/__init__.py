"""The guard's page, its JSON, and the messages that its hooks show in the client."""
