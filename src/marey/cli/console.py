"""What commands say: results to standard output, and all else to standard error."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ASCII_BRANCHES = str.maketrans("\u2502\u251c\u2514\u2500", "||`-")


def printable(text: object) -> str:
    """`text` with its control characters spelt out, so that a name in a file cannot command the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def show(result: str) -> None:
    """Print in what the output's encoding can hold: a tree's branches may become ASCII, and other letters escapes."""
    text, encoding = printable(result), sys.stdout.encoding or "utf-8"
    if not "\u251c".encode(encoding, "ignore"):
        text = text.translate(_ASCII_BRANCHES)
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def say(text: object) -> None:
    print(printable(text), file=sys.stderr)


def cause(error: Exception) -> object:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return error.args[0] if isinstance(error, KeyError) else error


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
