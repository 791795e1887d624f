"""How long each feature takes in the real editors, from the key to the screen."""
