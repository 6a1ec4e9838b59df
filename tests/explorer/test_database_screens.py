"""A database in the explorer: choosing its table, exploring on its counts, and its failures."""

import threading
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from databases import ENGINES, PASSWORD, needs_postgres, queries
from driver import SMALL, explore
from support import bundled, state
from textual._context import active_app

import dtcore
from dtcore.database.engine import Engine


@pytest.fixture(autouse=True)
def no_query_holds_up_a_key(monkeypatch):
    watched, on_screen = Engine._watched, []

    def noting(self, *work):
        app = active_app.get(None)
        on_screen.append(
            threading.current_thread() is threading.main_thread() and app and app.is_running
        )
        return watched(self, *work)

    monkeypatch.setattr(Engine, "_watched", noting)
    yield
    assert not any(on_screen)


def prices(rows=3000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"price": np.arange(rows) / 10, "shop": random.choice([*"abc"], rows)})
    return frame.assign(sold=np.where((frame.price > 123.4) & (frame.shop != "c"), "no", "yes"))


@pytest.mark.parametrize("store", ENGINES, indirect=True)
async def test_the_chooser_lists_a_databases_tables_and_opens_one(store):
    store.put(bundled("iris"), "flowers")
    name = store.put(bundled("tennis"), "weather")
    async with explore(size=SMALL) as user:
        await user.type("database")
        await user.press("enter")
        await user.paste(store.source)
        await user.press("enter")
        assert "flowers" in user["list"] and PASSWORD not in user.screen
        await user.type(name)
        await user.press("enter")
        assert "14 rows" in user["head"]
        await user.press("enter g")
        assert "7 leaves" in user["head"]


async def test_a_table_is_previewed_and_a_query_typed(store):
    store.put(bundled("iris"), "flowers")
    store.put(prices(), "prices")
    async with explore(store.source, SMALL) as user:
        assert (
            "shop.duckdb · 2 tables" in user["head"] and "150 rows × 5 columns" in user["preview"]
        )
        await user.press("down")
        assert "over 1,000 rows × 3 columns" in user["preview"]
        await user.press("home enter")
        await user.type("from nowhere")
        await user.press("enter")
        assert "DuckDB failed" in user["result"] and "from nowhere" in user.screen
        await user.press("ctrl+u")
        await user.paste("from prices -- of one shop\nwhere shop = 'a'")
        await user.press("enter")
        assert f"query of shop.duckdb · {(prices().shop == 'a').sum():,} rows" in user["head"]


async def test_the_browser_opens_a_database_and_a_folder_of_parquet_files(store):
    store.put(bundled("tennis"), "weather")
    bundled("iris").to_parquet("flowers", partition_cols=["species"])
    async with explore() as user:
        await user.press("ctrl+o s h o p")
        assert "DuckDB, with 1 table" in user["preview"] and "weather" in user["preview"]
        await user.type("flowers/")
        assert user.cursor("list") == "*.parquet"
        await user.press("enter")
        assert "flowers · 150 rows" in user["head"]


async def test_a_query_in_the_set_up_view_derives_a_column():
    async with explore("iris") as user:
        await user.press("enter")
        await user.command("Set up")
        await user.press("o")
        await user.fill(query="select *, sepal_length / sepal_width as shape from data")
        await user.press("enter")
        assert "shape number" in user["list"]
        await user.press("enter")
        assert "2 leaves" in user["head"] and "shape" in user["splits"]


async def test_exploring_runs_on_counts_and_going_back_asks_nothing(store, small_sample):
    store.put(frame := prices())
    async with explore(store.source, target="sold", in_database=True) as user:
        assert "3,000 rows · in DuckDB" in user["head"]
        assert "price ≤ 123.4" in user.cursor("splits") and "grid" in user.cursor("splits")
        assert "The column has over 1,000 values here" in user["working"]
        await user.press("e")
        await user.type("100.05")
        assert "rows 1,001, 1,999" in user.screen
        await user.press("enter g")
        assert f"{((frame.price > 123.4) & (frame.shop != 'c')).sum():,}" in user["tree"]
        await user.press("g u r right_square_bracket left_square_bracket backspace")
        before = queries(user.app.model)
        await user.press("u u r r backspace down right up")
        assert queries(user.app.model) == before


@pytest.mark.parametrize("target", ["sold", "price"])
async def test_every_view_draws_and_those_of_single_rows_name_their_sample(
    store, small_sample, target
):
    store.put(prices())
    async with explore(
        store.source, target=target, in_database=True, holdout=0.3, max_depth=3
    ) as user:
        await user.press("g right_square_bracket")
        sampled = set()
        for space in "12345":
            await user.press(space)
            for _ in range(3):
                await user.press("tab down")
                for panel in user.app.screen.workspace.panels:
                    if panel.display and "from a sample of" in str(panel.border_subtitle):
                        sampled.add(panel.view.name)
                assert "That failed" not in user.screen
        assert sampled == {"Rows", "Predictions", "Profile", "Size"}
        await user.press("t pagedown")
        assert "Row 1 of the sample" in user.screen


async def test_what_needs_every_row_says_why_it_cannot_run(store):
    store.put(bundled("credit"))
    async with explore(store.source, target="class", in_database=True, max_depth=4) as user:
        for command in ("Practise", "Stability", "Look two splits ahead"):
            await user.command(command)
            assert "needs every row in memory, and these stay in DuckDB" in user["status"]
        await user.press("g o")
        await user.fill(holdout="0.3")
        await user.press("enter")
        assert "grown again without them" in user["status"]
        await user.press("p")
        methods = {*user.app.screen.fields.current.choices}
        assert methods - {"depth"} == {"reduced-error", "early-stop"}
        await user.press("enter enter")
        assert "Pruned from" in user["status"]
        await user.command("Costs")
        await user.press("escape")
        await user.command("Slide the depth")
        await user.press("right enter")
        assert "Now max depth" in user["status"]


async def test_rows_are_numbered_within_their_sample(store, small_sample):
    store.put(prices())
    async with explore(store.source, target="sold", in_database=True) as user:
        await user.focus("rows")
        assert "in sample actual predicted" in user["rows"]


async def test_escape_cancels_a_query_in_the_engine(store, monkeypatch):
    store.put(prices())
    async with explore(store.source, target="sold", in_database=True) as user:
        engine, started = (
            state(user.app.model).data.table.summary.table.engine,
            threading.Event(),
        )
        pieces = engine._pieces

        def endless(sql):
            started.set()
            return pieces("SELECT COUNT(*) FROM range(1000000000000000) t(i) WHERE hash(i) = 1")

        monkeypatch.setattr(engine, "_pieces", endless)
        await user.pilot.press("g")
        while not started.is_set() or "Esc cancel" not in user["foot"]:
            await user.pilot.pause(0.05)
        await user.press("escape")
        assert "Cancelled" in user["status"] and "1 leaf" in user["head"]
        monkeypatch.setattr(engine, "_pieces", pieces)
        await user.press("g")
        assert "3 leaves" in user["head"]


@needs_postgres
@pytest.mark.parametrize("store", ["postgres"], indirect=True)
async def test_a_lost_table_is_one_message_and_the_tree_survives_without_its_password(store):
    store.put(bundled("credit"))
    async with explore(store.source, target="class", in_database=True, max_depth=3) as user:
        store.execute("ALTER TABLE orders RENAME TO hidden")
        await user.press("enter")
        assert user.screen.count("PostgreSQL failed") == 1 and "2 leaves" in user["head"]
        store.execute("ALTER TABLE hidden RENAME TO orders")
        await user.press("down")
        assert "failed" not in user.screen and "duration" in user["splits"]
        await user.command("Set up")
        await user.press("e")
        await user.fill(kind="categories")
        await user.press("enter")
        assert "failed" not in user.screen
        user.app.keep_work()
        (copy,) = Path("state").rglob("*.json")
        assert "postgresql://" in copy.read_text() and "s3cr" not in copy.read_text()


@pytest.mark.parametrize("answer", ["y", "n"])
async def test_a_saved_tree_asks_before_it_runs_its_query(store, answer, monkeypatch):
    store.put(bundled("iris"))
    dtcore.grow(store.source, query="from orders\n\n\n     where true", max_depth=1).save("t.json")
    made, init = [], Engine.__init__
    monkeypatch.setattr(Engine, "__init__", lambda self: (made.append(self), init(self))[1])
    async with explore("t.json", SMALL) as user:
        assert "from orders" in user.screen and "where true" in user.screen and not made
        await user.press(answer)
        said = "with its data" if answer == "y" else "its query was not run"
        assert (
            said in user["status"] and bool(made) is (answer == "y") and "2 leaves" in user["head"]
        )


async def test_a_tree_is_evaluated_on_a_table_that_is_chosen(store, monkeypatch):
    frame = bundled("credit")
    store.put(frame[:600], "january")
    store.put(frame[600:], "march")
    monkeypatch.setattr("dtcore.database.table.FETCHED_CELLS", 100)
    async with explore(store.source, table="january", target="class", max_depth=2) as user:
        await user.press("g")
        await user.command("Evaluate on other rows")
        await user.press("down enter")
        assert "march" in user["head"] and "400" in user.screen
        await user.press(":Refit y")
        assert "Refitted the same splits to the 400 rows of march" in user["status"]


async def test_the_export_dialog_has_the_dialects():
    async with explore("tennis") as user:
        await user.press("g ctrl+e")
        await user.fill(format="sql", dialect="spark")
        await user.press("enter")
    assert "`outlook`" in Path("tennis_tree.sql").read_text()


async def test_rows_that_have_changed_are_read_again_and_the_splits_kept(store):
    store.put(prices())
    async with explore(store.source, target="sold", in_database=True) as user:
        store.execute("INSERT INTO orders SELECT * FROM orders")
        await user.press("enter")
        assert "changed between two queries" in user["status"] and "set-up" in user["status"]
        await user.command("Set up")
        await user.press("enter")
        assert "6,000 rows" in user["head"] and "2 leaves" in user["head"]
        await user.command("Set up")
        await user.press("o")
        await user.fill(query="from orders where shop = 'a'")
        await user.press("enter")
        assert f"{2 * (prices().shop == 'a').sum():,} rows" in user["head"]


@needs_postgres
@pytest.mark.parametrize("store", ["postgres"], indirect=True)
async def test_a_password_is_typed_unseen_and_a_failure_keeps_the_form(store):
    store.put(bundled("tennis"))
    dtcore.grow(store.source).save("t.json")
    async with explore("t.json", SMALL) as user:
        await user.press("p")
        address = user.app.screen.fields.values["address"]
        await user.type(PASSWORD)
        assert "•••" in user.screen and "s3cr" not in user.screen
        await user.fill(address=address.replace("test_", "no_"), password=PASSWORD)
        await user.press("enter")
        assert "does not exist" in user["result"] and "s3cr" not in user.screen
        await user.press("up")
        await user.type(address)
        await user.press("enter")
        assert "with its data" in user["status"]
        assert "s3cr%40t%2Fword" in state(user.app.model).schema.origin.connection


@needs_postgres
@pytest.mark.parametrize("store", ["postgres"], indirect=True)
async def test_the_password_comes_first_when_the_last_server_is_offered_again(store):
    store.put(bundled("tennis"))
    async with explore(store.source, SMALL, target="play") as user:
        await user.press("ctrl+o")
        await user.command("Open a database")
        await user.type(PASSWORD)
        assert "•••" in user.screen and "s3cr" not in user.screen
        assert "postgresql://" in user.screen


async def test_the_sample_says_when_it_lacks_a_node(store, monkeypatch):
    monkeypatch.setattr("dtcore.database.summary.SAMPLE_ROWS", 20)
    store.put(prices().assign(sold=["rare"] + ["usual"] * 2999))
    async with explore(store.source, target="sold", in_database=True) as user:
        await user.press("g 4")
        await user.focus("profile")
        assert "The sample has no row from here" in user["profile"]
        await user.focus("rows")
        assert "No rows of the sample" in user["rows"]
        for keys in ("1", "3", "5", "t"):
            await user.press(keys)
            assert "failed" not in user.screen


async def test_a_database_that_fails_to_open_leaves_the_tree_to_be_opened_without_it(store):
    store.put(bundled("iris"))
    dtcore.grow(store.source, max_depth=1).save("t.json")
    with duckdb.connect(store.source):
        async with explore("t.json", SMALL) as user:
            await user.press("y")
            assert "open for writing" in " ".join(user.screen.replace("│", " ").split())
            await user.press("n")
            assert "2 leaves" in user["head"] and "its database was not opened" in user["status"]
