"""Errors whose text is meant for the user: one line, with the cause and the remedy."""


class UserError(Exception):
    """Shown as it is, in the terminal or the editor, with no traceback."""


class RequestError(UserError):
    """The request itself cannot be served, so sending it again will not help."""


class OnlyThoughtError(RequestError):
    """All of an answer's tokens went on thinking."""


class ModelError(UserError):
    """A model could not be fetched, loaded or run."""


class GpuError(ModelError):
    """A batch failed on a GPU, which may refuse all work until the model is loaded anew."""
