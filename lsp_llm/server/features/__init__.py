"""One module for each thing that the server offers, with a `register(server)`."""
