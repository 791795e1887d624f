"""A language server for local code models. Every module here is internal."""

__version__ = "0.1.0"
