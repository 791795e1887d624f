"""Support for editors that are set up for another language server."""
