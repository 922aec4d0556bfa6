"""The error that users are meant to read."""


class HereaboutsError(Exception):
    """Something the user can mend. The message names the file, the cause and the fix."""
