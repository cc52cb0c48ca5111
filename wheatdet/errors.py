"""The exception that means "fix the call or the input", as opposed to a bug."""


class UserError(Exception):
    """A wrong call or unusable input. The command line prints the message and exits with 2."""
