"""Records, settings and messages that every other part shares. Internal."""
