"""Conversations and their documents."""
