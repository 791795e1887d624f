"""What `install.py` runs. It comes before any dependency, so it uses the standard library alone."""
