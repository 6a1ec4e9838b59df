"""A server's address: what reaches the driver, and what is left of it to save and to show."""

import sys
from pathlib import Path

import psycopg
import pytest
from databases import needs_postgres, needs_spark
from support import bundled

import dtcore
from dtcore.passwords import with_password, without_passwords


@pytest.fixture
def sent(monkeypatch):
    """The settings that psycopg is asked to connect with. No connection is made."""
    settings = {}

    def connect(**given):
        settings.update(given)
        raise psycopg.OperationalError("no server")

    monkeypatch.setattr(psycopg, "connect", connect)
    return settings


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("postgresql://ann@warehouse/shop", {"user": "ann", "host": "warehouse", "dbname": "shop"}),
        ("postgresql://db/shop?password=X&keepalives=1", {"password": "X", "keepalives": "1"}),
        ("postgresql://db/shop?client_encoding=latin1", {"client_encoding": "utf8"}),
        ("postgresql://ann:a%40b%2Fc@db/shop", {"password": "a@b/c", "host": "db"}),
        ("postgresql://ann:a?b#c:d@db/shop", {"password": "a?b#c:d", "host": "db"}),
        (
            "postgresql://db/shop?user=ann@corp&password=a@b",
            {"user": "ann@corp", "password": "a@b"},
        ),
        ("PostgreSQL+psycopg://db/shop?connect_timeout=3", {"connect_timeout": "3"}),
        (with_password("postgresql://ann:old@db/shop?port=5", "a&b c"), {"password": "a&b c"}),
    ],
)
def test_the_driver_gets_the_settings_as_they_were_typed(dtree, sent, address, expected):
    assert "no server" in dtree("grow", address).refusal
    assert {name: sent[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("postgresql://ann:secret@db:5432/shop", "postgresql://ann@db:5432/shop"),
        ("postgresql://ann@db:5432/shop", "postgresql://ann@db:5432/shop"),
        ("postgresql://db/shop?password=X&keepalives=1", "postgresql://db/shop?keepalives=1"),
        ("postgresql://db/shop?%70assword=X", "postgresql://db/shop"),
        ("postgresql://db/shop?scram_client_key=X&scram_server_key=Y", "postgresql://db/shop"),
        ("postgres://db:5/shop?user=ann@corp&password=X", "postgres://ann%40corp@db:5/shop"),
        ("postgresql:///shop?password=X&host=/tmp&sslpassword=Y", "postgresql:///shop?host=/tmp"),
        ("postgresql://ann:s&k=9@db/shop?port=5", "postgresql://ann@db:5/shop"),
        ("postgresql://ann:X@a:1,b:2/shop", "postgresql://ann@/shop?host=a,b&port=1,2"),
        ("postgresql://ann:X@[::1]/a%20b", "postgresql://ann@/a%20b?host=%3A%3A1"),
        ("postgresql://db/shop?sslkey=/my.key", "postgresql://db/shop?sslkey=/my.key"),
        ("sc://spark:15002/;token=secret;use_ssl=true", "sc://spark:15002/;use_ssl=true"),
        ("sc://spark:15002/;user_id=a@b;x-api-key=X", "sc://spark:15002/;user_id=a@b"),
        ("host=db password='se cret' user=ann", "host=db password=… user=ann"),
    ],
)
def test_an_address_loses_only_its_secrets(typed, kept):
    assert without_passwords(typed) == kept == without_passwords(kept)


MISTYPED = [
    "postgresql://ann:hunter2%zz@db/shop",
    "postgresql://ann:hunter2%ff@db/shop",
    "postgresql://ann:hunter2@db/shop?unknown=1",
    "postgresql://ann:hunter2@[broken/shop",
    "postgresql://ann:a@hunter2@db/shop",
    "postgresql://ann:a@hunter2/b@db/shop",
    "postgresql://ann:hunter2/hunter2@db/shop",
    "postgresql://ann:a/b?hunter2=1@db/shop",
    "postgresql://ann:hunter2/&token=hunter2@db/shop",
    "postgresql://ann@corp:hunter2@db/shop",
    "postgresql://db/shop?pwd=hunter2",
    "postgresql://db/shop?password=a&hunter2",
    "postgresql://db/shop?password=a&hunter2=b",
    "postgresql://db/shop?scram_client_key=hunter2==",
    "postgresql://db/shop&password=hunter2",
    "postgresql://db/shop?sslmode=require?password=hunter2",
    "postgresql://db:5432?password=a@hunter2",
]


@pytest.mark.parametrize("address", MISTYPED)
def test_a_mistyped_address_is_refused_before_a_part_of_its_password_is_sent(dtree, sent, address):
    refusal = dtree("grow", address).refusal
    assert "The address is not valid" in refusal and "write @ as %40" in refusal and not sent
    assert "hunter2" not in refusal + without_passwords(address)


def test_the_refusal_of_an_address_with_no_secret_gives_the_drivers_reason(dtree, sent):
    assert '"sslmod"' in dtree("grow", "postgresql://ann@db/shop?sslmod=require").refusal


@pytest.mark.parametrize(
    "address",
    [*MISTYPED, "postgresql://ann:hunter2@db/shop", "postgresql://db/shop?password=hunter2&port=5"],
)
def test_no_secret_is_shown_where_psycopg_is_not_installed(dtree, monkeypatch, address):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    refusal = dtree("grow", address).refusal
    assert "postgres extra" in refusal and "hunter2" not in refusal + without_passwords(address)


@pytest.mark.parametrize(
    "arguments",
    [
        ["grow", "postgresql://ann:hunter2@/shop?host=/nowhere"],
        ["grow", "postgresql:///shop?host=/nowhere&scram_client_key=hunter2"],
        ["grow", "postgresql:/ann:hunter2@db/shop"],
        ["grow", "postgresql//ann:hunter2@db/shop", "--table", "t"],
        ["grow", "ann:hunter2@db/shop"],
        ["grow", "mysql://ann:hunter2@db/shop"],
        ["grow", "host=db password=hunter2"],
        ["grow", "host=db scram_client_key=hunter2"],
        ["grow", "iris", "postgresql://ann:hunter2@db/shop"],
        ["export", "postgresql://ann:hunter2@db/shop"],
        pytest.param(["grow", "sc://127.0.0.1:port/;token=hunter2"], marks=needs_spark),
    ],
)
def test_no_message_holds_a_password(dtree, arguments):
    result = dtree(*arguments)
    assert result.refusal and "hunter2" not in result.err


@pytest.mark.parametrize(
    "query",
    [
        "select 'postgresql://ann:hunter2@db' as a, * from data",
        "-- Ann's copy\nselect 'postgresql://ann:hunter2@db' as a, * from data",
        "select 1 as \"Ann's\", 'host=db password=hunter2' as a, * from data",
        "select 'host=db scram_client_key=hunter2' as a, * from data",
        "from data /* as in postgresql://ann:hunter2@db */",
    ],
)
def test_a_query_that_holds_a_secret_is_refused(dtree, query):
    refusal = dtree("grow", "iris", "--query", query).refusal
    assert "password" in refusal and "hunter2" not in refusal


@needs_postgres
@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_settings_after_a_secret_reach_the_server_and_the_saved_tree(store):
    store.put(bundled("tennis"))
    settings = "&sslpassword=hunter2&keepalives=1&client_encoding=utf8"
    dtcore.grow(store.source + settings).save("t.json")
    saved = Path("t.json").read_text()
    assert "keepalives=1" in saved and "client_encoding=utf8" in saved and "hunter2" not in saved
