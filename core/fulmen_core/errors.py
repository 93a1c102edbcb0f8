"""The error that users see."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the file, place and cause."""
