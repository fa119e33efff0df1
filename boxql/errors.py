"""The errors that users can cause. Each message names the cause and, where there is one, the way out."""


class BoxqlError(Exception):
    """Base of every error that is shown to the user as a message, without a traceback."""


class InvalidInput(BoxqlError):
    """A query, update, file or option is wrong."""


class InvalidRdf(InvalidInput):
    """An RDF document has a fault that lenient loading can repair or skip."""


class Forbidden(BoxqlError):
    """The request is valid, but the settings do not allow it."""


class LimitExceeded(BoxqlError):
    """The input is past a stated limit."""


class ServiceFailed(BoxqlError):
    """Another endpoint, which a query names in SERVICE, gave no answer."""


class NoModel(BoxqlError):
    """A prediction was asked for, and there is no usable model."""


class NotReady(BoxqlError):
    """A server is still making a list. Asking again helps."""

    def __init__(self, stage: str, done: float) -> None:
        super().__init__(stage, done)
        self.stage, self.done = stage, done

    def __str__(self) -> str:
        return f"{self.stage}: {int(100 * self.done)}% done."


class TooLittleData(BoxqlError):
    """The graph has too few links to learn from."""


class FolderError(BoxqlError):
    """The data folder cannot be used: it is held by another process, damaged, full, or of another format."""


class SourceError(BoxqlError):
    """A source cannot be copied whole: it is down, refuses, cuts its replies short, or has become empty."""


class SourceBusy(SourceError):
    """A source asks not to be called before a time, in seconds since 1970."""

    def __init__(self, message: str, until: float = 0.0) -> None:
        super().__init__(message)
        self.until = until


class Notice(UserWarning):
    """Not an error: something that a user of the Python API should know about a result."""
