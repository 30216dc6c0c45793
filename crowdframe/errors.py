"""The errors and the warning that crowdframe raises."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and what to do."""


class CrowdWarning(UserWarning):
    """Something was tolerated that might surprise."""


class MissingExtraError(InputError, ImportError):
    """A feature needs an optional package that is not installed."""
