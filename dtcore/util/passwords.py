"""Finding the passwords in a database's address, and taking them out of any text."""

import re
from urllib.parse import quote, unquote

# A password may hold any character as people type it, so it runs up to the last @ of the address.
_IN_ADDRESS = re.compile(r"(\w:/+[^:/?@\s']*):((?:(?![?&]\w+=).)*)@")
_AS_SETTING = re.compile(r"(?i)([?&;]\w*(?:password|token|secret|authorization)\w*)=([^&;\s]*)")
_AS_KEYWORD = re.compile(r"(?i)(?<![?&;\w])(password)=('[^']*'|[^\s']+)")


def passwords_in(words: str) -> list[str]:
    """Each as it is written, and as it is meant."""
    patterns = _IN_ADDRESS, _AS_SETTING, _AS_KEYWORD
    found = [match[2] for pattern in patterns for match in pattern.finditer(words) if match[2]]
    return [*found, *map(unquote, found)]


def without_passwords(words: str) -> str:
    """An address keeps its user and its other settings, so it can still be used."""

    def separator(setting: re.Match[str]) -> str:
        is_followed = setting.string[setting.end() :].startswith("&")
        return "\0" if setting[0].startswith("?") and is_followed else ""

    if "=" not in words and "@" not in words:
        return words
    words = _AS_SETTING.sub(separator, _IN_ADDRESS.sub(r"\1@", words))
    return _AS_KEYWORD.sub(r"\1=…", re.sub("\0&", "?", words))


def with_password_escaped(address: str) -> str:
    """A driver would take what follows an @ or a / in a password for the host, and look it up."""
    return _IN_ADDRESS.sub(lambda match: f"{match[1]}:{quote(unquote(match[2]), '')}@", address, 1)
