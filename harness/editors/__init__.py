"""Real editors, driven by keys and read from the screen."""
