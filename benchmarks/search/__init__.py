"""How often chat is given the code that answers a question."""
