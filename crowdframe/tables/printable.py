"""Users' ids and labels, written for people to read."""


def printable(value: object) -> str:
    """Spell out the characters that cannot be seen, or that would move a cursor or break markup.

    >>> print(printable("a\\tb"))
    a\\tb
    """
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))
