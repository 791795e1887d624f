"""Chat templates: which one a model uses, and how it is rendered without trusting it."""
