"""The error that commands report as one line, without a traceback."""


class InputError(ValueError):
    """A setting, a file or an argument is wrong. The message names the cause."""


def require(condition: bool, message: str) -> None:
    """Raise ``InputError`` unless the condition holds. State what must hold, so NaN fails."""
    if not condition:
        raise InputError(message)
