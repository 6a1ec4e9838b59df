"""Keeping the secrets in a database's address out of all that is saved or shown.

psycopg parses an address of PostgreSQL. Any other text, and an address that psycopg cannot read,
is masked by patterns, which would sooner hide too much than too little.
"""

import re
from contextlib import suppress
from urllib.parse import quote, urlencode

# The name of a setting that may hold a secret, and the keywords that surely do.
_SECRET = r"[\w-]*(?:pas+w|pwd|token|secret|authorization|[_-]key)[\w-]*"
_SECRET_KEYWORD = r"(?:ssl)?password|pwd|scram_\w+_key|oauth_client_secret"
_SCHEME = r"[^/@]*(?::/|//)/*(?!/)"
_SPARK_PORT = r"\d+/;"  # in sc://host:15002/;user=a@b, the colon starts no password
# These four are the places where a secret may stand: user:password@, ?password=, ;token= and
# password=. `_IN_FRONT` captures the scheme, if there is one, and the user.
_IN_FRONT = re.compile(rf"(?s)^({_SCHEME}|(?!{_SCHEME}))([^:/?]*):(?!{_SPARK_PORT}).*@")
_AS_SETTING = re.compile(rf"(?i)[?&]{_SECRET}=")
_AS_SPARK_SETTING = re.compile(rf"(?i);{_SECRET}=[^;]*")
_AS_KEYWORD = re.compile(rf"(?i)(?<![?&;\w])({_SECRET_KEYWORD})\s*=\s*(?:'[^']*'|[^\s']+)")
# A connection string with a password, and the quoted texts and comments of SQL that may hold one.
_IN_QUERY = re.compile(rf"(?i)://[^/\s%]*:[^/\s]+@|(?:^|[\s?&;])(?:{_SECRET_KEYWORD})=[^\s%]")
_TEXT_OR_COMMENT = re.compile(r"""(?s)'((?:[^']|'')*)'|"([^"]*)"|--([^\n]*)|/\*(.*?)\*/""")
# A password with an unescaped /, @ or ?name= in it, which leaves an @ where none belongs.
_MISPLACED_AT = re.compile(r"\w+://(?:[^/@]*[/@][^?]*|[^/@]*\?\w+=[^/@]*)@")


def postgres_settings(address: str) -> dict[str, str]:
    """An address's settings, as psycopg reads them.

    A bad address raises `ValueError`, whose message is blank if it might have quoted a secret.
    """
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        settings = {name: str(value) for name, value in conninfo_to_dict(address).items()}
    except (ProgrammingError, UnicodeError) as error:
        may_quote_secret = _masked(address) != address
        raise ValueError("" if may_quote_secret else str(error).strip()) from None
    # psycopg accepts these, but takes a part of the password for a name that errors would quote.
    public = _public(settings).values()
    hides_secret = any(re.search(f"(?i)[?&;]{_SECRET}=", value) for value in public)
    if hides_secret or _MISPLACED_AT.match(address):
        raise ValueError("")
    return settings


def without_passwords(address: str) -> str:
    """An address without its secrets. A valid one keeps its other settings, and stays usable."""
    scheme = re.match(r"postgres(?:ql)?://", address)
    if scheme:
        with suppress(ImportError, ValueError):
            return scheme[0] + _written(_public(postgres_settings(address)))
    return _masked(address)


def _public(settings: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in settings.items() if not re.fullmatch(_SECRET, name)}


def _written(settings: dict[str, str]) -> str:
    """The settings as user@host:port/dbname?others, which is an address without its scheme.

    A host that is a socket, an IPv6 address or a list stays among the others.
    """
    address = f"{quote(settings.pop('user'), safe='')}@" if "user" in settings else ""
    if re.fullmatch(r"[\w.-]+", settings.get("host", "")):
        address += settings.pop("host")
        if settings.get("port", "").isdecimal():
            address += f":{settings.pop('port')}"
    address += f"/{quote(settings.pop('dbname', ''), safe='')}"
    if settings:
        address += f"?{urlencode(settings, safe='/,', quote_via=quote)}"
    return address


def _masked(words: str) -> str:
    """The text without anything that looks like a secret.

    A password may hold any character, so it is taken to run to the last @ or, in a setting such as
    ?password=, to the end of the text.
    """
    words = _AS_SPARK_SETTING.sub("", words)
    words, *hidden = _AS_SETTING.split(words, maxsplit=1)
    if hidden and "@" in hidden[0]:  # what looked like a setting may be inside a password
        words += "@"
    return _AS_KEYWORD.sub(r"\1=…", _IN_FRONT.sub(r"\1\2@", words))


def with_addresses_cleared(message: str) -> str:
    """A message with the secrets taken out of every address that it quotes."""
    return re.sub(r"(?<!\S)\S*:/\S+", lambda word: _masked(word[0]), message)


def with_password(address: str, password: str) -> str:
    """The address with a password, or Spark's token, added last so that it overrules any other."""
    password = quote(password, safe="")
    if address.lower().startswith("sc://"):
        if "/;" not in address:
            address = address.rstrip("/") + "/"
        return f"{address};token={password}"
    separator = "&" if "?" in address else "?"
    return f"{address}{separator}password={password}"


def holds_password(query: str) -> bool:
    """Whether some text or comment in a query is a connection string with a password."""
    return any(_IN_QUERY.search("".join(parts)) for parts in _TEXT_OR_COMMENT.findall(query))
