"""Suggestions at the cursor, for ghost text and the popup."""
