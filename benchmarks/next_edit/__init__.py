"""How many of the changes in real commits are made for the user, and how often rightly."""
