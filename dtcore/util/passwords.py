"""Finding the passwords in a database's address, however it was typed, and taking them out."""

import re
from urllib.parse import quote, unquote

_SECRET = r"\w*(?:pas+w|pwd|token|secret|authorization)\w*"
_OTHER = r"host\w*|port|user|dbname|ssl\w+|options|service|passfile|\w+_\w+|gss\w+"
# A password may hold any character. So it runs up to the last @ before the settings or, if it is
# a setting, up to the next one that PostgreSQL may know.
_UNTIL_SETTING = rf"(?:(?![?&](?:{_OTHER}|{_SECRET})=).)*"
_SCHEME = r"[^/@]*(?::/|//)/*(?!/)"
_IN_FRONT = re.compile(rf"(?is)^({_SCHEME}|(?!{_SCHEME}))([^:/?]*):({_UNTIL_SETTING})@")
_AS_SETTING = re.compile(rf"(?is)([?&]{_SECRET})=({_UNTIL_SETTING})|(;{_SECRET})=([^;]*)")
_AS_KEYWORD = re.compile(r"(?i)(?<![?&;\w])(password|pwd)\s*=\s*(?:'[^']*'|[^\s']+)")
_IN_LITERAL = re.compile(r"(?i)://[^/\s%]*:[^/\s]+@|(?:^|[\s?&;])(?:password|pwd)=[^\s%]")


def without_passwords(address: str) -> str:
    """It keeps its user and its other settings, so it can still be used."""
    address = _IN_FRONT.sub(r"\1\2@", address)
    bare = _AS_SETTING.sub("", address)
    bare = bare.replace("&", "?", 1) if "?" in address and "?" not in bare else bare
    return _AS_KEYWORD.sub(r"\1=…", bare)


def with_addresses_cleared(message: str) -> str:
    return re.sub(r"(?<!\S)\S*:/\S+", lambda word: without_passwords(word[0]), message)


def with_password_escaped(address: str) -> str:
    """A driver would take what follows an @ or a / in a password for the host, and look it up."""

    def escaped(typed: str) -> str:
        return quote(unquote(typed), "")

    address = _IN_FRONT.sub(lambda at: f"{at[1]}{escaped(at[2])}:{escaped(at[3])}@", address)
    return _AS_SETTING.sub(lambda at: f"{at[1]}={escaped(at[2])}" if at[1] else at[0], address)


def with_password(address: str, password: str) -> str:
    """Of PostgreSQL, or the token of Spark."""
    address, password = without_passwords(address), quote(password, "")
    if address.lower().startswith("sc://"):
        return f"{address if '/;' in address else address.rstrip('/') + '/'};token={password}"
    return f"{address}{'&' if '?' in address else '?'}password={password}"


def holds_password(query: str) -> bool:
    """Whether some text in it is a connection string with a password."""
    return any(map(_IN_LITERAL.search, re.findall(r"'((?:[^']|'')*)'", query)))
