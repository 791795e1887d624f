"""Suggestions: what to offer, when, and how much of it."""
