"""The user's files: snapshots, what is secret, and an index of similar code."""
