"""The levers: changes to how a client is set up that would cost less, each judged on past sessions."""
