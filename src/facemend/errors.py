"""The failures that a caller can act on. Each message is one line that names the file, if any, and the cause."""


class FacemendError(Exception):
    """Base of every error that facemend raises on purpose."""


class InputError(FacemendError):
    """An input or option can't be used: missing, damaged, of the wrong kind or past a limit."""


class OutputError(FacemendError):
    """An output can't be written. Nothing partial is left behind."""


class ModelError(FacemendError):
    """Weights are missing or damaged, or the device to run them on is absent."""
