"""When to show a suggestion, and how much of it."""
