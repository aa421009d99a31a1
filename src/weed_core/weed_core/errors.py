"""The one exception that reaches users as a message instead of a traceback."""


class InputError(ValueError):
    """Something the user supplied is wrong. The message names the cause and the fix."""
