"""The systems that the typing replay compares. Each is a server and its editor plugin."""
