"""The exception tree. Every message names the cause and, where there is one, the remedy."""


class KeptwellError(Exception):
    """The base of every error that Keptwell raises on purpose."""


class InvalidInput(KeptwellError):
    """An argument or a setting is wrong. Nothing was changed."""


class NotFound(KeptwellError):
    """No memory, project, document or the like has that id or name."""


class Refused(KeptwellError):
    """The request is past a limit, or the settings do not allow it."""


class ModelError(KeptwellError):
    """A model is missing, unreachable or gave an unusable answer."""


class StoreError(KeptwellError):
    """The store cannot be read or written."""


class StoreBusy(StoreError):
    """Another process held the write lock for too long. Trying again is safe."""


class StoreUnreachable(StoreError):
    """The database server does not answer. Trying again is safe."""
