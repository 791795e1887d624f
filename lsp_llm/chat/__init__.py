"""Conversations, chat documents and code actions, on strings and the `Engine` protocol."""
