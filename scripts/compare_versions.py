"""Show that two versions of dtcore behave alike.

    python scripts/compare_versions.py OLD_DIR NEW_DIR [--only GROUP ...] [--full] [--files DIR]

Each folder is a checkout. Each version runs the same cases in a process of its own, and everything
that a user would see is compared exactly: output, notes, warnings, errors, exit codes and files.
The cases use only what the manual documents, so internal modules are free to move. The inputs are
made up here or taken from OLD_DIR, and the old version's recordings are cached.

The exit code is 1 if any case differs. `--only time` compares CPU times instead.
"""

import argparse
import bz2
import difflib
import gzip
import hashlib
import io
import json
import lzma
import os
import pickle
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import warnings
import zipfile
from contextlib import chdir, closing, redirect_stderr, redirect_stdout
from functools import cache, partial
from importlib import metadata
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

SCRIPT = Path(__file__).resolve()
WORK = "<work>"  # stands for the temporary folder in a recording
ALGORITHMS = ["cart", "id3", "c45", "j48", "chaid"]
DIFF_LINES, DIFF_WIDTH, MOST_DIFFS = 14, 160, 15


# Recording


class Recorder:
    """Runs cases in the current folder, and keeps what each one gave under its name."""

    def __init__(self, version, full, public_files):
        self.version = version
        self.full = full
        self.public_files = public_files
        self.cases = {}

    def keep(self, name, text):
        unique, count = name, 1
        while unique in self.cases:
            count += 1
            unique = f"{name} ({count})"
        text = text.replace(str(Path.cwd()), WORK)
        self.cases[unique] = text.replace(str(self.version), "<version>")

    def call(self, name, function, /, *arguments, **options):
        """Record a call's result or exception, and its warnings. Returns the result, or None."""
        result = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", ResourceWarning)  # these come at the collector's whim
            try:
                result = function(*arguments, **options)
                lines = [described(result)]
            except Exception as error:
                lines = [f"raised {public_class(error)}: {error}"]
        for warning in caught:
            place = "the caller" if Path(warning.filename) == SCRIPT else "a library"
            lines.append(f"warned {public_class(warning.message)} at {place}: {warning.message}")
        self.keep(name, "\n".join(lines))
        return result

    def method(self, name, owner, method, /, *arguments, **options):
        """As `call`, for a method of something that an earlier case may have failed to make."""
        return self.call(f"{name}.{method}", lambda: getattr(owner, method)(*arguments, **options))

    def dtree(self, command, stdin=b""):
        """Record a command, and the file that its -o names."""
        self.call(f"dtree {command}", run_command, command, stdin)

    def each(self, start, endings):
        """Record a command with each of several endings."""
        for ending in endings:
            self.dtree(f"{start} {ending}".strip())

    def some(self, cases, one_in):
        """All of the cases in a full run, and otherwise an even spread of them.

        For a product of lists, `one_in` should share no factor with the later lists' lengths.
        """
        return list(cases) if self.full else list(cases)[::one_in]


def run_command(command, stdin=b""):
    from dtcore.cli import main

    arguments = shlex.split(command)
    output, errors = io.StringIO(), io.StringIO()
    real_stdin, sys.stdin = sys.stdin, io.TextIOWrapper(io.BytesIO(stdin))
    try:
        with redirect_stdout(output), redirect_stderr(errors):
            code = main(arguments)
    except SystemExit as stop:
        code = stop.code
    finally:
        sys.stdin = real_stdin
    text = f"exit {code}\n[stderr]\n{errors.getvalue()}[stdout]\n{output.getvalue()}"
    if code == 0 and "-o" in arguments:
        text += "[file]\n" + Path(arguments[arguments.index("-o") + 1]).read_bytes().decode()
    return text


def public_class(error):
    """The name of the nearest class that a user could catch, since others may be renamed."""
    import dtcore

    for kind in type(error).__mro__:
        is_public = kind in (dtcore.DtreeError, dtcore.DataWarning)
        if is_public or not kind.__module__.startswith("dtcore"):
            return kind.__name__
    raise AssertionError("every class derives from object")


def described(value):
    """A value as text, with its types and every digit."""
    import dtcore

    if isinstance(value, str):
        return value
    if isinstance(value, pd.DataFrame):
        types = {name: str(kind) for name, kind in value.dtypes.items()}
        rows = [repr(row) for row in value.itertuples(name=None)]
        return "\n".join([repr(types), repr(value.attrs), *rows])
    if isinstance(value, np.ndarray):
        return "\n".join([f"{value.dtype} {value.shape}", *map(repr, value.tolist())])
    if isinstance(value, dtcore.Model):
        return f"{(value.nodes, value.leaves, value.depth, value.classes)}\n{value}"
    if hasattr(value, "keys"):
        return f"{value}\n{json.dumps(dict(value), indent=1, default=repr)}"
    return repr(value)


def lines_of(text):
    return [line.strip() for line in text.strip().splitlines()]


# Made-up tables


@cache
def shop(rows=400, seed=1):
    """Every kind of column, gaps, weights, and three targets: `left`, `tier` and `spend`."""
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, rows)
    income = random.lognormal(10, 0.5, rows).round(2)
    city = random.integers(0, 6, rows)
    size = random.integers(0, 4, rows)
    van = random.integers(0, 40, rows)
    day = random.integers(0, 700, rows)
    member = random.random(rows) < 0.4
    signal = (age - 45) / 20 + np.log(income) - 10 + city % 3 - size / 2 + day / 400
    signal += member + (van % 4 == 0) + random.normal(0, 0.7, rows)
    frame = pd.DataFrame(
        {
            "age": age,
            "income": income,
            "city": np.array(["Paris", "Łódź", "O'Fallon", "北京", "Rome", "a <b>"])[city],
            "size": np.array(["S", "M", "L", "XL"])[size],
            "van": [f"V{number:02}" for number in van],
            "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(day, unit="D"),
            "member": member,
            "w": random.choice([0, 0.3, 1, 1.5, 2.25], rows),
            "n": random.integers(0, 4, rows),
            "tier": np.array(["low", "mid", "high", "top"])[np.digitize(signal, [0.7, 1.8, 2.9])],
            "spend": (100 + 30 * signal).round(2),
            "left": np.where(signal > 2.4, "yes", "no"),
        }
    )
    for name in ["income", "city", "joined", "size"]:
        frame[name] = frame[name].mask(random.random(rows) < 0.08)
    return frame


@cache
def continuous(rows, columns=4):
    """Numbers that all differ, with a few gaps, and the targets `y` and `label`."""
    random = np.random.default_rng(2)
    values = random.normal(size=(rows, columns))
    frame = pd.DataFrame(values.round(7), columns=[f"x{at}" for at in range(columns)])
    y = frame.x0 + frame.x1 * frame.x2 + random.normal(0, 0.5, rows)
    frame["x1"] = frame.x1.mask(random.random(rows) < 0.05)
    frame["kind"] = random.choice(list("abcdefghijkl"), rows)
    frame["y"] = (y + (frame.kind < "d")).round(5)
    frame["label"] = np.where(frame.y > 0.5, "up", "down")
    return frame


def formatted(rows=120):
    """Cells as people write them. Each column predicts `y` fairly well."""
    random = np.random.default_rng(3)
    level = random.integers(0, 28, rows)
    spellings = ["red", "Red ", "RED", "blue", "Blue", "NA", "green"]
    return pd.DataFrame(
        {
            "price": [f"${1000 + 150 * at:,}.50" for at in level],
            "rate": [f"{at * 1.5}%" for at in level],
            "power": [f"{90 + at} hp" for at in level],
            "day": [f"{at + 1:02}/03/2024" for at in level],
            "stamp": [f"2024-03-01T{at % 24:02}:30:00+02:00" for at in level],
            "clock": [f"{at * 2 // 3:02}:15" for at in level],
            "colour": [spellings[at // 4] for at in level],
            "zip": [f"0{2130 + at // 4}" for at in level],
            "code": [-999 if at % 9 == 0 else at for at in level],
            "dose": ["unknown" if at == 5 else f"{at}.25" for at in level],
            "flag": ["TRUE" if at > 12 else "FALSE" for at in level],
            "y": np.where(level + random.normal(0, 3, rows) > 14, "high", "low"),
        }
    )


FORMATTED = ["price", "rate", "power", "day", "stamp", "clock", "colour", "zip", "code", "dose"]
SHOP_FEATURES = ["age", "income", "city", "size", "van", "joined", "member"]
FEATURES = "--features " + ",".join(SHOP_FEATURES)
LEFT, TIER, SPEND = (f"--target {name} {FEATURES}" for name in ["left", "tier", "spend"])
ORDINAL = "--ordinal size=S,M,L,XL"
FAMILY = "--query 'select *, SibSp + Parch as family from data'"


def write_inputs(old):
    shutil.copytree(old / "datasets", "datasets")
    shutil.copytree(old / "tests/files", "files")
    shutil.copytree(old / "tests/fixtures", "fixtures")
    shop().to_csv("shop.csv", index=False)
    shop(80, seed=5).to_csv("next.csv", index=False)
    formatted().to_csv("formatted.csv", index=False)


def write_databases(**tables):
    """The same tables in shop.sqlite and shop.duckdb."""
    import duckdb

    with closing(sqlite3.connect("shop.sqlite")) as lite, duckdb.connect("shop.duckdb") as duck:
        for name, frame in tables.items():
            frame.to_sql(name, lite, index=False)
            duck.from_df(frame).create(name)
        lite.commit()


TREES = {
    "classes": f"shop.csv {LEFT} {ORDINAL} --max-leaves 9 --holdout 0.3",
    "regression": f"shop.csv {SPEND} --max-depth 3 --holdout 0.25 --weight w",
    "shared": f"shop.csv {TIER} --algorithm c45 --max-depth 3 --ignore van",
    "chaid": f"shop.csv {TIER} {ORDINAL} --algorithm chaid --frequency n",
    "costs": f"shop.csv {LEFT} --cost yes=4 --missing fill --where 'age < 70' --max-depth 3",
    "query": f"titanic {FAMILY} --features Sex,family,Age --max-depth 3 --cutoff 0.3",
    "tennis": "tennis --algorithm id3",
    "stump": "iris --max-depth 0",
}
"""The trees that several groups work on, each with the arguments that grow it."""


def grow_trees(run):
    for name, arguments in TREES.items():
        run.dtree(f"grow {arguments} -o {name}.json")
    run.dtree('relabel classes.json --name 1=Loyal --name "3=It\'s <new>" -o classes.json')


# Reading

ODD_FILES = {
    "empty.csv": "",
    "header_only.csv": "a,b\n",
    "one_column.csv": "a\n1\n2\n",
    "too_many.csv": "a,b\n1,x\n2,y\n3,x,4,5\n4,y\n",
    "too_few.csv": "a,b,c\n1,2,x\n3\n4,5,y\n6,7,x\n",
    "titled.csv": "Sales report\n# made up\n\na;a;;y\n1,5;2;;x\n2,5;3;;y\na;a;;y\n3,5;1;;x\n\nNote",
    "no_header.csv": "1,2.5,a\n2,3.5,b\n3,1.5,a\n4,0.5,b\n",
    "aligned.txt": 'mpg   hp   name\n18.0  130  "a b"\n15.0  ?    "c d"\n16.5  150  "a b"\n',
    "orange.tab": "a\tb\ty\nc\td\td\n\t\tclass\n1\tp\tx\n2\tq\ty\n3\tp\tx\n",
    "units.csv": "mass,length,y\nkg,m,\n1,2,a\n3,4,b\n5,6,a\n7,1,b\n",
    "table.md": "Text\n\n| **a** | b |\n|---|:-:|\n| 1 | [x](y) |\n| 2 | p\\|q |\n| 3 | `x` |\n",
    "psql.txt": " a | b\n---+---\n 1 | x\n 2 | y\n(2 rows)\n",
    "mysql.txt": "+---+---+\n| a | b |\n+---+---+\n| 1 | x |\n| 2 | y |\n+---+---+\n",
    "records.json": '[{"a": 1, "b": {"c": "x"}, "y": true}, {"a": null, "b": {}, "y": false}]',
    "records.jsonl": '{"a": 1.5, "y": "p"}\n{"a": 2, "y": "q", "z": [1]}\n',
    "broken.json": '[{"a": 1}, {"a": ',
    "sparse.arff": "@relation r\n@attribute a real\n@attribute y {p,q}\n@data\n{0 1, 1 q}\n{0 2}\n",
    "page.html": "<!DOCTYPE html>\n<html><body>Not found</body></html>",
    "numbers.csv": "a,b,c,d,y\n125K,(5),1 234,1e3,p\n$1.2M,7,2 000,inf,q\n3K,(1.5),-,N/A,p\n",
    "huge.csv": "a,b,y\n9007199254740993,1,p\n9007199254740992,2,q\n9007199254740995,3,p\n",
    "dates.csv": "a,b,c,y\n01/02/2024,3 Jan 2020,2:08 PM,p\n03/04/2024,5 Feb 2021,9:15 AM,q\n",
    "places.txt": "name    age  town\nAnn Li  31   Rome\nBo           Oslo\nCy Wu   45   Rome\n",
    "columns.json": '{"a": [1, 2, 3], "y": ["p", "q", "p"]}',
    "nested.json": '{"count": 2, "rows": [{"a": 1, "y": "p"}, {"a": 2, "y": "q"}]}',
    "quotes.csv": 'a,y\r"two\rlines",p\r"say ""so""",q\r"open,p\r',
    "excel_hint.csv": "sep=;\na;y\n1;p\n2;q\n",
    "wide_commas.csv": "甲，乙\n１，是\n２，否\n３，是\n",
}
READING_OPTIONS = """
    formatted.csv --gaps=-999,unknown --not-gaps NA --case keep
    formatted.csv --categorical power,rate --numeric zip,colour --dates day --date-order mdy
    formatted.csv --target 2 --task classification --ignore PRICE
    odd/dates.csv --date-order dmy
    odd/no_header.csv --names a,b,c
    odd/no_header.csv --names a,b
    odd/no_header.csv --header 1
    odd/titled.csv --skip 3 --separator ';' --decimal comma
    odd/aligned.txt --separator spaces
    odd/huge.csv --categorical a
    odd/gbk.csv --encoding utf-8
    odd/gbk.csv --encoding nonsense
    odd/book.xlsx --sheet 1
    odd/book.xlsx --sheet absent
    files/two_digit_years.csv --first-year 1900
    files/letter_header.csv --header 0
    files/counts.csv --frequency n
    shop.csv --ordinal size=S,M,L,XL --where 'size >= M' --where 'joined < 2024-01-01'
    shop.csv --where 'city not in Paris,Rome' --where 'income is not missing' --weight w
    shop.csv --ordinal size=S,M
    shop.csv --ordinal 'size,tier=s,m,l,xl,"a,b",LOW,mid,high,top' --ordinal n=3,2,1,0
    shop.csv --ordinal size=S,S,M
    shop.csv --ordinal size
    credit --ordinal 'savings_status=no known savings,<100,100<=X<500,500<=X<1000,>=1000'
    formatted.csv --where 'clock > 9:00' --where 'price <= $4,000' --where 'day > 13/03/2024'
    shop.csv --where 'joined > soon'
    shop.csv --target incme
    shop.csv --where 'age ~ 3'
    shop.csv --where 'age > old'
    shop.csv --where 'city = Oslo'
    shop.csv --weight city
    shop.csv --frequency w
    shop.csv --task regression
    shop.csv --query 'select absent from data'
    formatted.csv --query 'select *, price * 2 as twice from data' --target y
    tennis --names a,b,c,d,e
    tennis --table t
    absent.csv
    tenis
    odd
"""


def write_odd_files():
    from openpyxl import Workbook

    folder = Path("odd")
    folder.mkdir()
    for name, text in ODD_FILES.items():
        (folder / name).write_bytes(text.encode())
    words = {
        "gbk": "颜色,好瓜\n青绿,是\n乌黑,否\n浅白,是\n",
        "cp1251": "город,ответ\nМосква,да\nКазань,нет\n",
        "cp1252": "café,y\ncrème,oui\nbrûlée,non\n",
        "shift_jis": "てんき,こたえ\nはれ,はい\nくもり,いいえ\n",
        "utf-16": "a\ty\r\né\tp\r\nb\tq\r\n",
    }
    for encoding, text in words.items():
        (folder / f"{encoding}.csv").write_bytes(text.encode(encoding))
    tennis = Path("datasets/tennis.csv").read_bytes()
    for ending, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        (folder / f"tennis.{ending}").write_bytes(module.compress(tennis))
    (folder / "cut.gz").write_bytes(gzip.compress(tennis)[:40])
    with zipfile.ZipFile(folder / "tennis.zip", "w") as archive:
        archive.writestr("tennis.csv", tennis)
    (folder / "table.pkl").write_bytes(pickle.dumps([1, 2]))
    frame = shop(40)
    frame.to_parquet(folder / "shop.parquet")
    labelled = frame[["age", "income", "joined", "tier"]].astype({"tier": "category"})
    labelled.to_stata(folder / "shop.dta", write_index=False)
    book = Workbook()
    book.active.append(["About this workbook"])
    sheet = book.create_sheet("Data")
    sheet.append(["left", "age", "joined", "member"])
    for row in frame[["left", "age", "joined", "member"]].dropna().itertuples(index=False):
        sheet.append(list(row))
    sheet.merge_cells("A2:A4")
    sheet["K60"] = "a stray cell"
    book.save(folder / "book.xlsx")


def read_cases(run):
    write_odd_files()
    tables = [*Path("datasets").glob("*.csv"), *Path("files").iterdir(), *Path("odd").iterdir()]
    for table in [*sorted(tables), "shop.csv", "formatted.csv", *run.public_files]:
        run.each(f"columns {shlex.quote(str(table))}", ["", "--json"])
    run.each("columns", lines_of(READING_OPTIONS))
    run.dtree("columns -", stdin=b"a\ty\n1\tp\n2\tq\n")
    run.each("", ["", "--help", "--version", "nonsense", "datasets", "datasets --json"])
    commands = "datasets impurity columns splits grow predict evaluate why relabel export"
    run.each("", [f"{command} --help" for command in commands.split()])


# Growing

GROWING_OPTIONS = f"""
    --holdout 0.3 --seed 4
    --holdout-where 'joined >= 2024-06-01'
    --weight w --min-weight-fraction-leaf 0.05
    --frequency n --holdout 0.25
    --missing learn --min-samples-leaf 12
    --missing fractional --max-depth 4
    --missing fill --min-samples-split 40
    {ORDINAL} --where 'age >= 30' --where 'city != Rome'
    --max-leaves 7
    --min-gain 0.03 --category-charge off
    --prune cost-complexity --max-depth 3
    --prune cost-complexity --prune-rule one-se --max-depth 3 --weight w --frequency n
    --ccp-alpha 0.01 --max-depth 5
    --prune reduced-error --holdout 0.3
    --prune early-stop --holdout 0.3 --weight w
    --prune pessimistic
    --prune none --max-depth 2
"""
CLASS_OPTIONS = """
    --criterion gini
    --criterion entropy
    --criterion gain-ratio
    --criterion misclassification
    --class-weight balanced --holdout 0.2
    --cost yes=5 --prune cost-complexity --max-depth 3
    --cost no:yes=3 --prune reduced-error --holdout 0.3
    --cutoff 0.2 --positive no --max-depth 3
"""
OTHER_GROWING = f"""
    shop.csv {TIER} --algorithm chaid --alpha-split 0.3 --alpha-merge 0.2
    shop.csv {TIER} --cost top:low=9 --cost high=2 --positive top --max-leaves 6
    shop.csv --target van --features age,city,spend --max-depth 3
    shop.csv --target city --features van,size --max-depth 3 --category-charge off
    titanic {FAMILY} --holdout 0.3 --prune cost-complexity
    titanic --algorithm j48
    titanic --features Ticket,Cabin,Sex --max-depth 3
    credit --algorithm j48 --holdout 0.3
    credit --algorithm chaid
    auto-mpg --prune cost-complexity --max-depth 4
    formatted.csv --gaps=-999 --holdout 0.3
    files/counts.csv --frequency n --holdout 0.3 --prune cost-complexity
    files/many_levels_noise.csv --max-depth 3
    shop.csv --target left --features income --categorical income --algorithm chaid
    shop.csv --target spend --features income --categorical income --algorithm chaid
    shop.csv --target income --features age,city --task regression --max-depth 2
"""
BAD_GROWING = """
    iris --max-depth -1
    iris --max-depth many
    iris --holdout 1.5
    iris --algorithm oak
    iris --criterion squared-error
    iris --algorithm chaid --criterion gini
    iris --prune reduced-error
    iris --cutoff 0.3
    iris --cost rose=2
    iris --cost setosa
    iris --positive rose
    iris --holdout 0.3 --holdout-where 'petal_width > 1'
    iris --holdout-where 'petal_width > 0'
    iris --where 'species = setosa'
    iris --features species
    iris --unknown
    iris -o tree.csv
    iris -o absent/tree.json
    sine --class-weight balanced
    shop.csv -o shop.csv
"""
PUBLIC_TARGETS = {
    "california-housing.csv": "--target median_house_value",
    "nyc-flights.csv.gz": "--target dep_delay",
    "lending-club.csv.gz": "--target Class",
    "Hitters.csv": "--target Salary",
    "hmeq.sas7bdat": "--target BAD",
}


def grow_cases(run):
    def grow(arguments):
        run.each(f"grow {arguments}", ["", "--json -o tree.json"])

    def save(arguments):
        run.dtree(f"grow {arguments} --json -o tree.json")

    bundled = sorted(path.stem for path in Path("datasets").glob("*.csv"))
    for table, algorithm in run.some(product(bundled, ALGORITHMS), one_in=2):
        run.dtree(f"grow {table} --algorithm {algorithm} -o tree.json")
    for options in lines_of(GROWING_OPTIONS):
        grow(f"shop.csv {LEFT} {options}")
        save(f"shop.csv {SPEND} {options}")
    for options in lines_of(CLASS_OPTIONS):
        save(f"shop.csv {LEFT} {options}")
    mixes = product(lines_of(GROWING_OPTIONS), ALGORITHMS, [LEFT, TIER, SPEND])
    for options, algorithm, target in run.some(mixes, one_in=4):
        run.dtree(f"grow shop.csv {target} --algorithm {algorithm} {options} -o tree.json")
    for options, algorithm in run.some(product(lines_of(CLASS_OPTIONS), ALGORITHMS), one_in=2):
        save(f"shop.csv {LEFT} --algorithm {algorithm} {options}")
    for arguments in lines_of(OTHER_GROWING):
        run.dtree(f"grow {arguments} -o tree.json")
    run.each("grow", lines_of(BAD_GROWING))

    continuous(40_000, 6).to_parquet("large.parquet")
    save("large.parquet --ignore y --max-depth 9 --holdout 0.1")
    save("large.parquet --ignore label --target y --max-depth 5 --missing fractional")
    save("large.parquet --ignore y --max-depth 3 --criterion misclassification")
    many_classes = "--query 'select x0, x1, x2, kind from data' --max-depth 3"
    for options in ["", "--criterion entropy", "--missing fractional --min-samples-leaf 500"]:
        save(f"large.parquet {many_classes} {options}")
    weighted = "--query 'select *, abs(x3) as w from data' --weight w --max-depth 3"
    save(f"large.parquet {weighted} --target label --ignore y")
    save(f"large.parquet {weighted} --target y --ignore label")
    save("large.parquet --ignore y --max-leaves 12 --criterion entropy")
    for algorithm in ALGORITHMS[1:]:
        save(f"large.parquet --ignore y --algorithm {algorithm} --max-depth 3")
    if not run.full:
        return
    grow("large.parquet --ignore y")
    grow("large.parquet --ignore y --max-depth 6 --prune cost-complexity")
    for table in sorted(Path("files").iterdir()):
        grow(str(table))
    for table, algorithm in product(run.public_files, ["cart", "j48", "chaid"]):
        target = PUBLIC_TARGETS.get(table.name, "")
        limits = "--holdout 0.3 --max-depth 6"
        save(f"{shlex.quote(str(table))} {target} --algorithm {algorithm} {limits}")


# Explaining

QUESTIONS = f"""
    --where 'age > 50' --where 'city in Paris,Rome' --holdout 0.2
    --column income --where 'age < 25'
    --column city
    --column van
    --column joined --where 'age > 72' --missing fill
    --column size {ORDINAL}
    --weight w --missing fractional
    --frequency n --min-samples-leaf 60
    --stability 8 --seed 2
    --lookahead --where 'age > 65'
    --min-gain 500
"""
OTHER_QUESTIONS = f"""
    twelve-points --column x_0
    tennis --algorithm id3 --where 'outlook = overcast'
    tennis --criterion misclassification
    tennis --algorithm chaid
    tennis-numeric --algorithm j48
    tennis-numeric --algorithm c45 --column humidity
    watermelon-missing --algorithm id3
    iris --stability 20
    iris --max-depth 0
    sine --algorithm chaid
    tennis-numeric --algorithm chaid --column temperature --alpha-merge 0.5
    tennis --min-samples-split 20
    watermelon --algorithm c45 --where '纹理 = 清晰'
    xor --lookahead
    shop.csv {LEFT} --cost yes=3 --class-weight balanced
    shop.csv {TIER} --column van --category-charge off --criterion entropy
"""
SOLUTIONS = f"""
    tennis --algorithm id3
    tennis-numeric --algorithm j48
    watermelon-missing --algorithm c45
    twelve-points --prune cost-complexity
    twelve-points --criterion misclassification --ccp-alpha 0.1
    penguins --algorithm chaid --max-depth 1
    sine --max-depth 2 --holdout 0.3 --prune reduced-error
    iris --holdout 0.3 --prune early-stop
    watermelon --algorithm id3 --holdout-where '编号 in 4,5,8,9,11,12,13' --prune reduced-error
    files/counts.csv --frequency n --cutoff 0.3
    twelve-points --max-leaves 2 --min-samples-leaf 2 --min-gain 0.01
    shop.csv {LEFT} --max-leaves 3 --cost yes=3 --weight w --missing fill
    shop.csv {LEFT} --max-depth 2 --prune pessimistic --class-weight balanced
"""


def explain_cases(run):
    forms = ["", "--json", "--explain"]
    counts = ["8 2", "8 2 --json", "1 2 3.5", "5 0", "0 0", "7", "-1 2", "many 2"]
    run.each("impurity", counts)
    mixes = product(lines_of(QUESTIONS), ALGORITHMS, [LEFT, TIER, SPEND], forms)
    for question, algorithm, target, form in run.some(mixes, one_in=7):
        run.dtree(f"splits shop.csv {target} --algorithm {algorithm} {question} {form}")
    for question in lines_of(QUESTIONS):
        run.dtree(f"splits shop.csv {LEFT} {question} --json")
    for question in lines_of(OTHER_QUESTIONS):
        run.each(f"splits {question}", forms)
    bad = ["--column absent", "--column species", "--stability 0", "--where 'petal_width > 9'"]
    run.each("splits iris", bad)
    continuous(3_000, 3).to_parquet("medium.parquet")
    run.each("splits medium.parquet --ignore y", ["--json", "--lookahead --features x1,x2"])
    run.each("grow --explain", lines_of(SOLUTIONS))

    grow_trees(run)
    gaps = shop(80, seed=5)[SHOP_FEATURES].head(2).copy()
    gaps[["income", "city", "size", "joined"]] = None
    gaps.assign(van="V99", age=[None, 30]).to_csv("gaps.csv", index=False)
    for tree in ["classes", "regression", "shared", "chaid", "costs"]:
        run.each(f"why {tree}.json gaps.csv --row 1", ["", "--json"])
        for row in run.some(range(1, 13), one_in=6):
            run.each(f"why {tree}.json next.csv --row {row}", ["", "--json"])
    run.each("why tennis.json tennis --row", ["1", "0", "99"])
    run.each("why query.json titanic --row 6", ["", FAMILY])
    run.dtree("why stump.json iris --row 1")
    for table in run.public_files:
        target = PUBLIC_TARGETS.get(table.name, "")
        run.dtree(f"splits {shlex.quote(str(table))} {target} --json")


# Exporting

PICTURES = ["rules", "diagram", "svg", "dot", "mermaid", "html"]
FORMATS = [*PICTURES, "sql", "python", "segments"]
HANDOUTS = ["solution", "exercise", "solution-html", "exercise-html"]
DIALECTS = [
    *["sqlite", "duckdb", "postgres", "spark", "mariadb", "mysql", "databricks", "snowflake"],
    *["bigquery", "redshift", "trino", "athena", "hive", "clickhouse", "sqlserver", "oracle"],
]
EXPORT_OPTIONS = """
    --format diagram --width 60
    --format diagram --ascii --width 100
    --format diagram --width 10
    --format sql --table sales.orders --lower-case
    --format sql --columns age,income,city,size,van,joined,member,prediction --leaf
    --format sql --columns age
    --format sql --max-depth 1
    --format sql --dialect absent
    --format rules --leaf
    -o out.txt
    -o out.svg
    -o out.mmd
    -o out.csv
    -o out.unknown
    -o out.py --format sql
"""


def export_cases(run):
    grow_trees(run)
    for tree in TREES:
        run.each(f"export {tree}.json --format", FORMATS)
    run.each("export classes.json", lines_of(EXPORT_OPTIONS))
    run.each("export classes.json --max-depth 1 --format", PICTURES)
    run.each("export tennis.json --format", HANDOUTS)
    run.each("export regression.json --format", ["exercise", "solution-html"])
    run.dtree("export tennis.json --format exercise -o sheet.html")
    run.each("export shared.json --format sql --dialect", DIALECTS)
    for dialect, tree in run.some(product(DIALECTS, ["classes", "chaid", "costs"]), one_in=2):
        run.dtree(f"export {tree}.json --format sql --leaf --proba --dialect {dialect}")
    run.each("export shared.json --format sql", ["--leaf --proba"])
    run.each("export regression.json --format sql", ["--leaf", "--proba"])

    long = shop()[["city", "size", "tier"]] + " and a very long tail\x1b of words" * 4
    long.rename(columns={"city": "the city " * 20, "size": "尺寸" * 40}).to_csv(
        "long.csv", index=False
    )
    large = [
        "credit",
        "shop.csv --target van --features age,city --max-depth 3",
        "titanic --features Ticket --algorithm id3",
        "long.csv --algorithm id3 --max-depth 2",
        "titanic --algorithm j48 --class-weight balanced --holdout-where 'Fare > 50' --max-depth 3",
        "penguins --prune cost-complexity --prune-rule one-se --max-depth 3",
        f"shop.csv {SPEND} --missing fractional --max-depth 3",
    ]
    for number, arguments in enumerate(large):
        run.dtree(f"grow {arguments} -o large{number}.json")
        run.each(f"export large{number}.json --format", FORMATS)
        run.dtree(f"export large{number}.json --format diagram --width 40 --ascii")
    for column in [*FORMATTED, "flag"]:
        run.dtree(
            f"grow formatted.csv --features {column} --gaps=-999 --max-depth 2 -o {column}.json"
        )
        run.each(f"export {column}.json --format", ["sql", "python", "rules"])
        for dialect in run.some(DIALECTS, one_in=5):
            run.dtree(f"export {column}.json --format sql --dialect {dialect}")
    for table in ["float32.parquet", "ns_time.parquet", "dialect_text.csv", "padded_name.csv"]:
        run.dtree(f"grow files/{table} -o {table}.json")
        run.each(f"export {table}.json --format", ["sql", "python"])
        run.each(f"export {table}.json --format sql --dialect", run.some(DIALECTS, one_in=2))


# Predicting and evaluating


def untidy_tables():
    """New rows for the trees of the shop, by their file's name."""
    rows = shop(80, seed=5)
    every_tenth = np.arange(len(rows)) % 10 == 0
    return {
        "spelled": rows.assign(city=" " + rows.city.str.upper(), member=rows.member.astype(int)),
        "unseen": rows.assign(van="V99", size=rows["size"].mask(every_tenth, "XXL"), city="=1+1"),
        "gaps": rows.mask(np.random.default_rng(6).random(rows.shape) < 0.3),
        "renamed": rows.rename(columns=str.upper).iloc[:, ::-1].assign(prediction=1, leaf=2),
        "no_target": rows[SHOP_FEATURES],
        "no_age": rows.drop(columns="age"),
        "word": rows.assign(age=rows.age.astype(str).mask(every_tenth, "old")),
        "day_first": rows.assign(joined=rows.joined.dt.strftime("%d/%m/%Y")),
        "dotted": rows.assign(left=rows.left + ".", tier=rows.tier.replace("top", "tops")),
        "stray": rows.assign(left=rows.left.mask(every_tenth, "maybe"), tier=rows.tier.str.title()),
        "one_class": rows[rows.left == "no"],
        "no_rows": rows.head(0),
    }


def predict_cases(run):
    grow_trees(run)
    trees = ["classes", "regression", "shared", "chaid", "costs"]
    for tree in trees:
        run.each(f"predict {tree}.json next.csv", ["--leaf", "--proba -o out.csv"])
        run.each(f"evaluate {tree}.json next.csv", ["", "--json"])
    tables = untidy_tables()
    for name, frame in tables.items():
        frame.to_csv(f"{name}.csv", index=False)
        run.dtree(f"predict classes.json {name}.csv --leaf --proba")
        run.dtree(f"evaluate classes.json {name}.csv")
    for name, tree in run.some(product(tables, trees[1:]), one_in=3):
        run.dtree(f"predict {tree}.json {name}.csv --leaf")
        run.dtree(f"evaluate {tree}.json {name}.csv --json")
    labels = ["--label yes.=yes --label no.=no", "--label yes.=absent", "--label yes"]
    run.each("evaluate classes.json dotted.csv", labels)
    shop(80, seed=5).to_csv("commas.csv", index=False, sep=";", decimal=",")
    shop(80, seed=5).astype({"income": "float32"}).to_parquet("next.parquet")
    run.each("predict regression.json", ["commas.csv", "next.parquet", "next.csv -o next.csv"])
    run.dtree("predict tennis.json -", stdin=b"outlook,humidity,windy\nfoggy,high,t\nrainy,,no\n")
    for command in ["predict", "evaluate"]:
        run.each(f"{command} query.json titanic", ["", FAMILY])
        run.each(command, ["stump.json iris", "absent.json iris", "tennis.json iris"])

    write_databases(later=shop(80, seed=5), unseen=tables["unseen"], stray=tables["stray"])
    sources = product(["later", "unseen", "stray"], ["shop.sqlite", "shop.duckdb"], trees)
    for table, database, tree in run.some(sources, one_in=3):
        run.dtree(f"predict {tree}.json {database} --table {table}")
        run.dtree(f"evaluate {tree}.json {database} --table {table} --in-database --json")

    other_forms = (
        "price,rate,power,day,stamp,clock,colour,zip,code,dose,y\n"
        "1200,0.05,95,2024-03-02,2024-03-01 03:00,2:08 PM,rEd,2134,-999,unknown,low\n"
        '"$4,000",35%,110 kW,03/25/2024,,01:00,,02136,20,lots,HIGH\n'
    )
    Path("other_forms.csv").write_text(other_forms, encoding="utf-8")
    for column in FORMATTED:
        run.dtree(f"grow formatted.csv --features {column} --gaps=-999 --max-depth 2 -o tree.json")
        run.dtree("predict tree.json other_forms.csv --proba")
    run.dtree("grow tennis --names sky,heat,damp,wind,go --target go --header 1 -o named.json")
    tennis = pd.read_csv("datasets/tennis.csv")
    for width, header in product([3, 4, 5], [True, False]):
        tennis.iloc[:, :width].to_csv(f"tennis-{width}-{header}.csv", header=header, index=False)
        run.dtree(f"predict named.json tennis-{width}-{header}.csv")
    pairs = [
        ("decimal_train.csv", "decimal_new.csv"),
        ("decimal_train.csv", "decimal_new.csv --decimal point"),
        ("zip_train.csv", "zip_new.csv"),
        ("leaf.csv", "leaf_scored.csv --leaf"),
        ("query.csv --query 'select price / 100 as price, y from data'", "query.csv"),
        ("letter_header.csv --header 1 --names p,q,r,s", "letter_header.csv"),
    ]
    pairs += [(path.name, path.name) for path in run.some(sorted(Path("files").iterdir()), 4)]
    for training, new in pairs:
        run.dtree(f"grow files/{training} -o tree.json")
        run.dtree(f"predict tree.json files/{new}")
    for table in run.public_files:
        source, target = shlex.quote(str(table)), PUBLIC_TARGETS.get(table.name, "")
        run.dtree(f"grow {source} {target} --max-depth 4 -o tree.json")
        run.dtree(f"evaluate tree.json {source} --json")


# Databases

DATABASE_OPTIONS = f"""
    {LEFT} --holdout 0.3 --prune reduced-error
    {SPEND} --weight w --holdout-where 'age > 65'
    {TIER} --algorithm c45 --where 'age >= 30' --where 'city != Rome'
    {LEFT} --frequency n --holdout 0.3 --cost yes=3 --missing fill
    {TIER} --algorithm chaid {ORDINAL}
    {SPEND} --missing fractional --holdout 0.3 --ccp-alpha 5
    {LEFT} --algorithm id3 --class-weight balanced --max-leaves 6
"""
DATABASE_COMMANDS = f"""
    columns DB
    columns DB --table absent
    columns DB --query 'select absent from shop'
    columns DB --table shop --json
    columns DB --table shop --in-database
    columns DB --table formatted --in-database --json
    splits DB --table shop --in-database {LEFT} --json
    splits DB --table shop --in-database {SPEND} --column city --explain
    splits DB --table shop --in-database {LEFT} --lookahead
    splits DB --table wide --in-database --ignore y
    grow DB --table shop --in-database {LEFT} --prune cost-complexity
    grow DB --table shop --in-database {LEFT} --algorithm j48
"""


def database_cases(run):
    minutes = pd.to_timedelta((continuous(2_500, 3).x0 * 1e5).round(), unit="min")
    wide = continuous(2_500, 3).copy()
    wide.insert(0, "at", pd.Timestamp("2024-01-01") + minutes)
    wide["x0"] = np.exp(3 * wide.x0)  # so skewed that the grid needs several steps
    write_databases(shop=shop(), later=shop(80, seed=5), wide=wide, formatted=formatted())

    def grow(arguments):
        Path("tree.json").unlink(missing_ok=True)
        run.dtree(f"grow {arguments} -o tree.json")
        run.call(f"SQL of {arguments}", run_command, "export tree.json --format sql --leaf")

    for database in ["shop.sqlite", "shop.duckdb"]:
        run.each("", lines_of(DATABASE_COMMANDS.replace("DB", database)))
        for options in run.some(lines_of(DATABASE_OPTIONS), one_in=4):
            grow(f"{database} --table shop {options} --max-depth 3")
        for options in lines_of(DATABASE_OPTIONS):
            depth = 4 if run.full else 2
            grow(f"{database} --table shop --in-database {options} --max-depth {depth}")
        run.dtree(f"evaluate tree.json {database} --table later --in-database")
        grow(f"{database} --table wide --in-database --ignore y --max-depth 2 --holdout 0.2 --json")
        query = "--query 'select age * 2 as twice, city, tier from shop; -- doubled'"
        grow(f"{database} {query} --in-database --max-depth 2")
        for column in FORMATTED if run.full else ["price", "day", "colour", "code"]:
            grow(f"{database} --table formatted --features {column} --gaps=-999 --max-depth 1")
        grow(f"{database} --table formatted --in-database --features colour,zip,code --gaps=-999")
        if run.full:
            for algorithm in ["cart", "c45", "chaid"]:
                counted = f"{database} --table wide --in-database --algorithm {algorithm}"
                grow(f"{counted} --ignore y --max-depth 3")
                grow(f"{counted} --ignore label --target y --max-depth 3")
    grow("shop.duckdb --table wide --in-database --target y --ignore label --max-depth 1")
    grow("shop.duckdb --table wide --in-database --ignore y --algorithm chaid --max-depth 1")
    with closing(sqlite3.connect("shop.sqlite")) as connection:
        connection.execute("pragma journal_mode = wal")
    run.dtree("columns shop.sqlite --table later")
    grow(f"shop.csv --in-database {LEFT} --max-depth 2")
    for member, rows in shop().groupby("member"):
        folder = Path(f"parts/member={member}")
        folder.mkdir(parents=True)
        rows.drop(columns="member").to_parquet(folder / "rows.parquet", index=False)
    grow(f"parts --in-database {LEFT} --max-depth 2")


# Python


def question_model(run, name, model, rows):
    """Record what the documented methods give, and the saved file."""
    for method in ["predict", "predict_proba", "apply"]:
        run.method(name, model, method, rows)
    run.method(name, model, "why", rows[:1])
    run.method(name, model, "segments")
    run.method(name, model, "export", "sql")
    run.call(f"{name} saved", saved_text, model)


def saved_text(model):
    model.save("model.json")
    return Path("model.json").read_text(encoding="utf-8")


def pickled(model):
    return pickle.loads(pickle.dumps(model))


def api_cases(run):
    import duckdb
    import polars
    import pyarrow

    import dtcore

    for counts in [[8, 2], {"a": 1, "b": 3}, [0, 0], [-1, 2], "words"]:
        run.call(f"gini {counts}", dtcore.gini, counts)
        run.call(f"entropy {counts}", dtcore.entropy, counts)
    frame, later = shop(), shop(30, seed=5)
    x, y = frame[SHOP_FEATURES], frame.left
    typed = x.astype({"income": "float32", "age": "Int64", "city": "category"}).assign(
        size=pd.Categorical(x["size"], ["S", "M", "L", "XL"], ordered=True),
        joined=x.joined.dt.tz_localize("Asia/Tokyo"),
        wait=pd.to_timedelta(frame.spend, unit="s"),
    )
    numbers = frame[["age", "income"]].to_numpy()
    sources = {
        "series": (x, y, later),
        "typed": (typed, frame.tier.astype("category"), typed.head(20)),
        "objects": (x.astype(object), (y == "yes").tolist(), later.astype(object)),
        "array": (numbers, frame.spend.to_numpy(), numbers[:20]),
        "polars": (polars.from_pandas(x.assign(left=y)), "left", polars.from_pandas(later)),
        "arrow": (pyarrow.table(x.assign(n=frame.n)), "n", pyarrow.table(later)),
        "relation": (duckdb.from_df(x.assign(left=y)), "left", later),
    }
    for name, (table, target, rows) in sources.items():
        model = run.call(f"grow {name}", dtcore.grow, table, target, max_depth=3)
        question_model(run, name, model, rows)

    options = {"cost": {"top": 5, ("low", "mid"): 2}, "ordinal": {"size": ["S", "M", "L", "XL"]}}
    model = run.call("grow options", dtcore.grow, x, frame.tier, max_leaves=5, **options)
    row = {**later.iloc[0].to_dict(), "city": "Oslo", "income": None}
    for one in [row, later.iloc[1], later, {"age": 3}]:
        run.method("options", model, "why", one)
        run.method("options", model, "predict", one)
    for method in ["explain", "_repr_svg_"]:
        run.method("options", model, method)
    run.method("options", model, "export", "absent")
    run.method("options", model, "export", "diagram", width=70, ascii=True, max_depth=1)
    run.method("options", model, "relabel", {2: "Loyal"}, cost={"low": 9})
    run.method("options", model, "relabel", {99: "None"})
    run.call("pickled", pickled, model)
    result = run.method("options", model, "evaluate", later, label={"tops": "top"})
    for key in ["psi", "leaves", "nodes", "columns"]:
        run.call(f"evaluation.{key}", getattr, result, key)
    shared = run.call("grow shared", dtcore.grow, x, frame.spend, missing="fractional", max_depth=3)
    for one in [model, shared]:
        run.method("with data", one, "export", "html")
    for name, rows in untidy_tables().items():
        run.method(f"untidy {name}", model, "predict", rows)

    questions = [{}, {"where": "age > 60", "column": "city"}, {"stability": 5}, {"max_depht": 1}]
    for options in questions:
        run.call(f"splits {options}", dtcore.splits, x, y, **options)
    run.call("splits lookahead", dtcore.splits, "tennis", lookahead=True)
    run.call("grow names", dtcore.grow, numbers, y, names=["a", "b"], max_depth=1)
    run.call("grow short y", dtcore.grow, x, y[:5])
    run.call("grow shuffled y", dtcore.grow, x, y[::-1], max_depth=1)
    run.call("grow nothing", dtcore.grow, None)
    run.call("grow bad option", dtcore.grow, "iris", max_depth="deep")
    run.call("load absent", dtcore.load, "absent.json")


def estimator_cases(run):
    from dtcore.estimators import DecisionTreeClassifier, DecisionTreeRegressor

    frame, later = shop(), shop(30, seed=5)[SHOP_FEATURES]
    x = frame[SHOP_FEATURES]
    fits = [
        (DecisionTreeClassifier(max_depth=3, class_weight={"yes": 3, "no": 1}), frame.left),
        (DecisionTreeClassifier(criterion="log_loss", max_leaf_nodes=5), frame.n),
        (DecisionTreeClassifier(algorithm="j48", holdout=0.3, random_state=3), frame.tier),
        (DecisionTreeClassifier(min_samples_leaf=0.1, class_weight="balanced"), frame.left),
        (DecisionTreeClassifier(max_depth=-1), frame.left),
        (DecisionTreeRegressor(max_depth=4, ccp_alpha=20), frame.spend),
        (DecisionTreeRegressor(), frame.left),
    ]
    for number, (estimator, y) in enumerate(fits):
        name = f"estimator {number}"
        run.method(name, estimator, "predict", later)
        run.method(name, estimator, "fit", x, y, sample_weight=frame.w if number % 2 else None)
        for attribute in ["model_", "classes_", "feature_names_in_", "feature_importances_"]:
            run.call(f"{name}.{attribute}", getattr, estimator, attribute, None)
        for method in ["predict", "predict_proba"]:
            run.method(name, estimator, method, later)
        run.method(name, estimator, "score", x, y)
        run.method(name, estimator, "predict", later.to_numpy()[:, :2])
    estimator = DecisionTreeRegressor(max_depth=2)
    run.method("estimator of an array", estimator, "fit", x[["age"]].to_numpy(), frame.spend)
    run.method("estimator of an array", estimator, "predict", [[20], [70]])


def import_cases(run):
    from sklearn import ensemble, preprocessing
    from sklearn.compose import make_column_transformer
    from sklearn.decomposition import PCA
    from sklearn.feature_selection import VarianceThreshold
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    import dtcore

    numbers, words = ["age", "income"], ["city", "size"]
    frame, later = shop(), shop(30, seed=5)
    x, new = frame[numbers + words], later[numbers + words]
    classifier = partial(DecisionTreeClassifier, max_depth=4, random_state=0)
    regressor = partial(DecisionTreeRegressor, max_depth=3, random_state=0)

    def pipeline(for_numbers, for_words, last):
        columns = make_column_transformer(
            (make_pipeline(*for_numbers), numbers),
            (make_pipeline(*for_words), words),
            sparse_threshold=0,
        )
        return make_pipeline(columns, last)

    def plain(last):
        return pipeline([SimpleImputer()], [one_hot()], last)

    one_hot = partial(preprocessing.OneHotEncoder, handle_unknown="ignore")
    ordinal = partial(
        preprocessing.OrdinalEncoder, handle_unknown="use_encoded_value", unknown_value=-1
    )
    logarithm = preprocessing.FunctionTransformer(np.log)
    bins = preprocessing.KBinsDiscretizer(encode="ordinal", strategy="uniform")
    union = make_union(preprocessing.MinMaxScaler(), preprocessing.Binarizer(threshold=50))
    forest = partial(ensemble.RandomForestClassifier, 3, max_depth=3, random_state=0)
    fits = {
        "scaled": pipeline([preprocessing.StandardScaler()], [one_hot()], classifier()),
        "imputed": pipeline(
            [SimpleImputer(add_indicator=True), preprocessing.RobustScaler()],
            [SimpleImputer(strategy="most_frequent"), ordinal()],
            classifier(class_weight="balanced"),
        ),
        "logarithm": pipeline(
            [logarithm],
            [SimpleImputer(strategy="constant"), one_hot(min_frequency=60)],
            classifier(class_weight={"yes": 4, "no": 1}, criterion="entropy"),
        ),
        "binned": pipeline([SimpleImputer(), bins], [ordinal()], regressor()),
        "union": pipeline([SimpleImputer(), union, VarianceThreshold()], [one_hot()], classifier()),
        "components": pipeline([SimpleImputer(), PCA(2)], [one_hot()], classifier()),
        "sine": pipeline(
            [SimpleImputer(), preprocessing.FunctionTransformer(np.sin)], [one_hot()], classifier()
        ),
        "normalised": make_pipeline(
            *plain(preprocessing.Normalizer()).named_steps.values(), classifier()
        ),
        "boosted": plain(ensemble.AdaBoostClassifier(classifier(), n_estimators=2, random_state=0)),
        "medians": plain(regressor(criterion="absolute_error")),
        "search": GridSearchCV(
            plain(classifier()), {"decisiontreeclassifier__max_depth": [2]}, cv=2
        ),
        "forest": plain(forest()),
    }
    for name, fitted in fits.items():
        target = "spend" if name in ("binned", "medians") else "left"
        fitted.fit(x, frame[target])
        options = (
            {"tree": 1} if name in ("forest", "boosted") else {"holdout": (new, later[target])}
        )
        model = run.call(f"import {name}", dtcore.from_sklearn, fitted, x, frame[target], **options)
        question_model(run, name, model, new)
        if run.full or name in ("imputed", "medians"):
            for form in ["html", "python", "svg"]:
                run.method(name, model, "export", form)
            run.method(name, model, "evaluate", later)
            run.method(name, model, "relabel", cutoff=0.3)
            run.call(f"{name} loaded", dtcore.load, "model.json")

    array = frame[numbers].to_numpy()
    weighted = classifier().fit(array, frame.tier, sample_weight=frame.w)
    imports = {
        "weights": (weighted, array, frame.tier, {"sample_weight": frame.w}),
        "forgotten weights": (weighted, array, frame.tier, {}),
        "other rows": (fits["binned"], new, later.spend, {}),
        "whole forest": (fits["forest"], x, frame.left, {}),
        "unfitted": (classifier(), array, frame.left, {}),
        "no tree": (plain(LinearRegression()).fit(x, frame.spend), x, frame.spend, {}),
        "wrong columns": (fits["scaled"], x[numbers], frame.left, {}),
        "wrong labels": (fits["scaled"], x, frame.tier, {}),
    }
    for name, (fitted, rows, y, options) in imports.items():
        model = run.call(f"import {name}", dtcore.from_sklearn, fitted, rows, y, **options)
        if model is not None:
            question_model(run, name, model, rows[:20])

    originals = {
        "forest": (fits["forest"], frame[[*numbers, *words, "van"]], {}),
        "line": (imports["no tree"][0], x, {"max_leaves": 4, "holdout": 0.2}),
        "array": (weighted, array, {}),
        "ignored column": (fits["scaled"], x.assign(twin=frame.spend), {}),
        "nothing": ("no model", x, {}),
    }
    for name, (fitted, rows, options) in originals.items():
        model = run.call(f"approximate {name}", dtcore.approximate, fitted, rows, **options)
        run.call(f"agreement {name}", getattr, model, "agreement", None)
        run.call(f"approximation {name} pickled", pickled, model)


def python_cases(run):
    api_cases(run)
    estimator_cases(run)
    import_cases(run)


# Saved trees

SAVED = "saved tree "  # starts the name of a case that holds a saved file
FIXTURE_DATA = {
    "version-1-bounds": "files/bounds.csv",
    "version-1-holdout": "credit",
    "version-1-import": "small.csv",
    "version-1-letter_header": "files/letter_header.csv",
    "version-1-na_and_blank": "files/na_and_blank.csv",
    "version-1-two_digit_years": "files/two_digit_years.csv",
    "version-3-chaid": "credit",
    "version-5": f"titanic {FAMILY}",
    "version-6": "small.csv",
}
TREE_DATA = {"query": f"titanic {FAMILY}", "tennis": "tennis", "stump": "iris"}
DAMAGE = [
    ('"dtree"', '"other"'),
    ('"version": 6', '"version": 99'),
    ('"nodes"', '"knots"'),
    ('"depth": 1', '"depth": 5'),
    ('"train": [', '"train": ["many", '),
    ('"column": "', '"column": "absent '),
    ('"missing": [', '"missing": [0.5, 0.5, 0.5, '),
    ('"kind": "', '"kind": "odd '),
    ("{", "["),
]


def reopen(run, path, data):
    import dtcore

    run.call(f"{path} saved again", lambda: saved_text(dtcore.load(path)))
    run.dtree(f"predict {path} {data} --leaf")
    run.dtree(f"evaluate {path} {data} --json")
    forms = [*FORMATS, "solution"] if run.full else ["sql", "segments"]
    run.each(f"export {path} --format", forms)


def saved_cases(run):
    """With `other_trees.json` in the folder above, its trees are loaded in place of our own."""
    grow_trees(run)
    others = Path("../other_trees.json")
    for name in TREES:
        path = Path(f"{name}.json")
        run.call(SAVED + name, path.read_text, encoding="utf-8")
        if others.exists():
            text = json.loads(others.read_text())[SAVED + name]
            path.write_text(text.replace(WORK, Path.cwd().as_posix()), encoding="utf-8")
        reopen(run, path, TREE_DATA.get(name, "next.csv"))
    small = "x,power,at,job\n1,95 hp,09:30,a\n7,130 hp,17:00,b\n,,,\n40,200,12:00,clerk\n"
    Path("small.csv").write_text(small)
    for path in sorted(Path("fixtures").glob("*.json")):
        reopen(run, path, FIXTURE_DATA.get(path.stem, "titanic"))
    changes = ["--cutoff 0.2", "--cost no=3 --positive no", "--name 2=Two", "--name 99=x", ""]
    for tree in ["classes", "costs", "regression"]:
        run.each(f"relabel {tree}.json -o relabelled.json", changes)
    for before, after in DAMAGE:
        text = Path("classes.json").read_text(encoding="utf-8")
        Path("damaged.json").write_text(text.replace(before, after, 1), encoding="utf-8")
        run.call(f"damaged with {after}", run_command, "export damaged.json")
    run.dtree("grow - -o piped.json", stdin=Path("datasets/tennis.csv").read_bytes())
    run.dtree("export piped.json --format solution")
    shop(80, seed=5).to_csv("shop.csv", index=False)
    run.each("export classes.json --format", ["solution", "html"])
    Path("shop.csv").unlink()
    run.each("export regression.json --format", ["solution", "html"])


GROUPS = {
    "read": read_cases,
    "grow": grow_cases,
    "explain": explain_cases,
    "export": export_cases,
    "predict": predict_cases,
    "database": database_cases,
    "python": python_cases,
    "saved": saved_cases,
}


# Timing


def timed_work(full):
    """The work to time, by name."""
    import dtcore

    rows = 300_000 if full else 50_000
    large = continuous(rows, 6).drop(columns="y")
    mixed = shop(rows // 3)[[*SHOP_FEATURES, "left"]]
    large.to_csv("large.csv", index=False)
    mixed.to_csv("mixed.csv", index=False)
    write_databases(mixed=mixed)
    tables = {"small": pd.read_csv("datasets/credit.csv"), "mixed": mixed, "large": large}
    work = {}
    for name, table in tables.items():
        grow = partial(dtcore.grow, table)
        work[f"{name}: full tree"] = grow
        for algorithm in ALGORITHMS[1:]:
            work[f"{name}: {algorithm}"] = partial(grow, algorithm=algorithm, max_depth=6)
        work[f"{name}: 30 leaves"] = partial(grow, max_leaves=30)
        work[f"{name}: cost-complexity"] = partial(grow, prune="cost-complexity", max_depth=4)
        work[f"{name}: reduced-error"] = partial(grow, prune="reduced-error", holdout=0.3)
        work[f"{name}: predict"] = partial(grow(max_depth=10).predict, table)
    regression = continuous(rows, 6).drop(columns="label")
    work["large: regression"] = partial(dtcore.grow, regression, max_depth=8)
    for table in ["titanic", "mixed.csv", "large.csv"]:
        work[f"read {table}"] = partial(run_command, f"columns {table}")
    work["count in DuckDB"] = partial(dtcore.grow, "shop.duckdb", in_database=True, max_depth=3)
    return work


def time_cases(run):
    """Each piece of work's least CPU time. Short ones are repeated, since they vary most."""
    warnings.simplefilter("ignore")
    for name, work in timed_work(run.full).items():
        times = []
        while sum(times) < 0.15:
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
        run.cases[name] = min(times)


def compare_times(settings):
    versions = [settings.old, settings.new]
    best = [{}, {}]
    for side in [0, 1, 1, 0, 0, 1]:
        for name, seconds in record(versions[side], ["time"], settings)["time"]["cases"].items():
            best[side][name] = min(seconds, best[side].get(name, seconds))
    old, new = best
    print(f"{'CPU time':28}{'old ms':>9}{'new ms':>9}{'new/old':>9}")
    for name in old:
        print(f"{name:28}{old[name] * 1e3:9.1f}{new[name] * 1e3:9.1f}{new[name] / old[name]:9.2f}")
    mean = np.exp(np.mean([np.log(new[name] / old[name]) for name in old]))
    print(f"{'geometric mean':46}{mean:9.2f}")


# The process that records one version


def check_imports(version):
    """An installed copy must not stand in for the version, or for a module that it lacks."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__file__", None) if name.split(".")[0] == "dtcore" else None
        if file and not Path(file).resolve().is_relative_to(version):
            sys.exit(f"{name} was imported from {file}, which is outside {version}.")


def work(job):
    """Record each group in a folder of its own, so that none depends on which others run."""
    import dtcore.cli  # noqa: F401

    version = Path(job["version"])
    check_imports(version)
    recordings = {}
    for group in job["groups"]:
        start = time.process_time()
        run = Recorder(version, job["full"], [Path(file) for file in job["files"]])
        Path(group).mkdir()
        with chdir(group):
            write_inputs(Path(job["old"]))
            cases = time_cases if group == "time" else GROUPS[group]
            cases(run)
        recordings[group] = {"cases": run.cases, "seconds": time.process_time() - start}
    check_imports(version)
    Path("recordings.json").write_text(json.dumps(recordings))


def record(version, groups, settings, other_trees=None):
    """Each group's `cases` and CPU `seconds`, from a new process that imports this version."""
    job = {
        "version": str(version),
        "old": str(settings.old),
        "groups": groups,
        "full": settings.full,
        "files": [str(file) for file in public_files(settings)],
    }
    environment = os.environ | {
        "PYTHONPATH": str(version),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "COLUMNS": "100",
        "NO_COLOR": "1",
        "TZ": "UTC",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "POLARS_MAX_THREADS": "1",
    }
    with tempfile.TemporaryDirectory() as folder:
        if other_trees:
            Path(folder, "other_trees.json").write_text(json.dumps(other_trees))
        command = [sys.executable, str(SCRIPT), "--record", json.dumps(job)]
        if subprocess.run(command, cwd=folder, env=environment).returncode:
            sys.exit(f"Recording {version} failed.")
        return json.loads(Path(folder, "recordings.json").read_text())


def public_files(settings):
    if not (settings.files and settings.full):
        return []
    return sorted(path for path in settings.files.iterdir() if path.suffix != ".md")


# The cache


def cache_key(settings):
    """A hash of all that a recording depends on: the cases, the code, the inputs, the libraries."""
    packages = sorted({(one.name, one.version) for one in metadata.distributions()})
    digest = hashlib.sha256(repr((sys.version, packages, settings.full)).encode())
    digest.update(SCRIPT.read_bytes())
    for folder in ["dtcore", "datasets", "tests/files", "tests/fixtures"]:
        for path in sorted((settings.old / folder).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(str(path.relative_to(settings.old)).encode() + path.read_bytes())
    for path in public_files(settings):
        digest.update(str(path).encode() + path.read_bytes())
    return digest.hexdigest()[:20]


def old_recordings(groups, settings):
    folder = settings.cache / cache_key(settings)
    folder.mkdir(parents=True, exist_ok=True)
    if absent := [group for group in groups if not (folder / f"{group}.json").exists()]:
        print(f"Recording the old version: {' '.join(absent)}", flush=True)
        for group, recording in record(settings.old, absent, settings).items():
            # Renaming is atomic, so another run never reads half a file.
            draft = folder / f"{group}.{os.getpid()}.draft"
            draft.write_text(json.dumps(recording))
            draft.replace(folder / f"{group}.json")
    return {group: json.loads((folder / f"{group}.json").read_text()) for group in groups}


# Comparing


def short_diff(old, new):
    """A unified diff of the lines around the first difference, with long lines cut to show it."""
    same = os.path.commonprefix([old, new])  # noqa: RUF071
    line = same.count("\n")
    column = len(same) - same.rfind("\n") - 1
    left = column - DIFF_WIDTH // 2 if column > DIFF_WIDTH - 20 else 0
    window = slice(max(line - 1, 0), line + 100)
    diff = difflib.unified_diff(old.split("\n")[window], new.split("\n")[window], n=1, lineterm="")
    lines = [text[0] + text[1 + left :][:DIFF_WIDTH] for text in list(diff)[3:]]
    return "\n".join([f"@@ line {line + 1}, column {column + 1} @@", *lines[:DIFF_LINES]])


def report(title, old, new):
    """Print how two recordings differ, and return the number of cases that do."""
    before, after = old["cases"], new["cases"]
    differing = [name for name in before | after if before.get(name) != after.get(name)]
    for number, name in enumerate(differing):
        print(f"--- {title}: {name}")
        if number < MOST_DIFFS:
            print(short_diff(before.get(name, "(no case)"), after.get(name, "(no case)")))
    print(f"{title}: {len(differing)} of {len(before)} cases differ ({new['seconds']:.1f} CPU s)")
    return len(differing)


def saved_trees(recording):
    return {name: text for name, text in recording["cases"].items() if name.startswith(SAVED)}


def compare_across(old, new, settings):
    """Have each version load the other's trees, which must give what its own gave.

    If both saved the same bytes, then each has done so already.
    """
    if saved_trees(old) == saved_trees(new):
        return 0
    forwards = record(settings.new, ["saved"], settings, other_trees=saved_trees(old))
    backwards = record(settings.old, ["saved"], settings, other_trees=saved_trees(new))
    differing = report("old trees in the new version", new, forwards["saved"])
    return differing + report("new trees in the old version", old, backwards["saved"])


def parsed_arguments():
    def folder(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old", type=folder, metavar="OLD_DIR")
    parser.add_argument("new", type=folder, metavar="NEW_DIR")
    parser.add_argument("--only", nargs="+", choices=[*GROUPS, "time"], default=list(GROUPS))
    parser.add_argument("--full", action="store_true", help="try many more combinations")
    parser.add_argument("--files", type=folder, metavar="DIR", help="more tables, for --full")
    parser.add_argument(
        "--cache",
        type=folder,
        metavar="DIR",
        default=Path(tempfile.gettempdir(), "dtree-compare"),
        help="where the old version's recordings are kept",
    )
    return parser.parse_args()


def main():
    settings = parsed_arguments()
    differing = 0
    if groups := [group for group in GROUPS if group in settings.only]:
        old = old_recordings(groups, settings)
        new = record(settings.new, groups, settings)
        for group in groups:
            differing += report(group, old[group], new[group])
        if "saved" in groups:
            differing += compare_across(old["saved"], new["saved"], settings)
        print(f"{differing} cases differ.")
    if "time" in settings.only:
        compare_times(settings)
    return 1 if differing else 0


if __name__ == "__main__":
    if sys.argv[1:2] == ["--record"]:
        work(json.loads(sys.argv[2]))
    else:
        sys.exit(main())
