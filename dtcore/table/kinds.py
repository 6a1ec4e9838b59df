"""Deciding whether each raw column holds numbers, dates or categories, and reading it so."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError, Progress, silent
from dtcore.options import Options
from dtcore.read import dates, numbers
from dtcore.read.raw import Cells, Raw
from dtcore.read.source import Source, read
from dtcore.table.column import Column, Field, Kind, Spelling, find_all
from dtcore.table.native import TOO_LONG, label, native_column, number_label
from dtcore.table.sheet import Sheet
from dtcore.table.words import Words, aliases, case_matters, spellings

FEW_VALUES = 10
_WHOLE = re.compile(r"[-+]?[0-9]+")
_VERSION = re.compile(r"(?i)version$|(?:\b|_)(?:ver|release|build|firmware)$")


def load_sheet(source: Source, options: Options, progress: Progress = silent) -> Sheet:
    origin, raw = read(source, options, progress=progress)
    if not len(raw.columns[0]):
        raise DtreeError(f"Cannot read {origin.name}. It has no rows.")
    asked: dict[int, Kind] = {}
    asked |= dict.fromkeys(find_all(options.numeric, raw.names), "number")
    asked |= dict.fromkeys(find_all(options.dates, raw.names), "date")
    asked |= dict.fromkeys(find_all(options.categorical, raw.names), "category")
    reader, columns = Reader(raw, options, asked, progress), []
    for index in range(len(raw.names)):
        progress("Reading columns", index / len(raw.names))
        columns.append(reader.column(index))
    notes = [note for column in columns for note in column.notes]
    return Sheet(origin, tuple(columns), (*raw.notes, *notes))


@dataclass(frozen=True)
class _Habits:
    """What a file's unambiguous columns show of how it is written."""

    decimal: str | None
    date_order: str | None
    gap_words: frozenset[str]


class Reader:
    def __init__(
        self, raw: Raw, options: Options, asked: dict[int, Kind], progress: Progress = silent
    ) -> None:
        self.raw, self.options, self.asked = raw, options, asked
        self.gaps = numbers.ALWAYS_GAPS | {word.strip() for word in options.gaps}
        self.words: dict[int, Words] = {}
        self.kinds: dict[int, Kind] = {}
        for index, cells in enumerate(raw.columns):
            progress("Reading columns", 0.0)
            if not self._is_typed(index, cells):
                self.words[index] = Words.of(cells)
                self.kinds[index] = self._kind(index)
        self.habits = self._habits()

    def column(self, index: int, learned: Spelling | None = None) -> Column:
        """`learned` is how the column was read in training, which settles what is ambiguous."""
        name, cells = self.raw.names[index], self.raw.columns[index]
        if index not in self.words:
            return native_column(name, cells)
        if self.kinds[index] == "category":
            return self._categories(index)
        return self._values(index, learned or Spelling())

    def _is_typed(self, index: int, cells: Cells) -> bool:
        """Whether the format has said all there is to say about the column."""
        asked, kind = self.asked.get(index), cells.dtype.kind
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return asked in (None, "category")
        if kind in "iuf":
            return asked in (None, "number") and not self.options.gaps
        return kind == "M" and asked in (None, "date")

    def _kind(self, index: int) -> Kind:
        words, declared = self.words[index], self.raw.declared.get(self.raw.names[index])
        if index in self.asked:
            return self.asked[index]
        if declared:
            return "date" if declared[0] == "date" else "category"
        if words.numbers and self._mostly(words, words.numbers):
            codes = any(map(numbers.LEADING_ZERO.fullmatch, words.words))
            money = set(numbers.CURRENCY.findall(" ".join(words.words[:5000])))
            return "category" if codes or len(money) > 1 else "number"
        if _VERSION.search(self.raw.names[index]) and dates.is_dotted(words.words):
            return "category"
        return "date" if words.dates and self._mostly(words, words.dates) else "category"

    def _strays(self, words: Words, values: Array) -> Array:
        return np.isnan(values) & ~words.among(self.gaps | words.gap_words)

    def _mostly(self, words: Words, readings: dict[str, Array]) -> bool:
        """Whether the cells are values with a few stray words, and not categories like 1, 2, 3+."""
        values = readings[words.likeliest(readings)[0]]
        strays = self._strays(words, values)
        good, bad = words.counts[~np.isnan(values)].sum(), words.counts[strays].sum()
        different = np.count_nonzero(~np.isnan(values))
        if different > FEW_VALUES:
            return bool(bad <= good / 9 or (strays.sum() <= 3 and bad < good))
        if not (good and bad) or different <= 2:
            return bool(good and not bad)
        # Measurements seldom repeat, or have fractions. Levels such as 1, 2 and more do neither.
        measured = different > 0.7 * good or bool((values[np.isfinite(values)] % 1).any())
        return bool(bad <= (max(good / 9, min(good / 2, 3)) if measured else max(1, good / 100)))

    def _habits(self) -> _Habits:
        votes: dict[str, Counter[str]] = {"number": Counter(), "date": Counter()}
        gap_words: set[str] = set()
        for index, words in self.words.items():
            if (kind := self.kinds[index]) != "category":
                gap_words |= words.gap_words if kind == "number" else set()
                readings = words.numbers if kind == "number" else words.dates
                if len(readings) > 1 and len(likeliest := words.likeliest(readings)) == 1:
                    votes[kind].update(likeliest)
        for cells in self.raw.columns:
            if self.raw.layout["format"] == "text" and cells.dtype.kind == "f":
                votes["number"]["point"] += bool((cells.iloc[:1000] % 1 > 0).any())
        decimal, order = (next(iter(+v)) if len(+v) == 1 else None for v in votes.values())
        return _Habits(decimal, order, frozenset(gap_words - set(self.options.not_gaps)))

    def _values(self, index: int, learned: Spelling) -> Column:
        name, words, kind = self.raw.names[index], self.words[index], self.kinds[index]
        notes: list[str] = []
        if kind == "number":
            decimal, values = self._numbers(index, learned, notes)
            percent = any("%" in word for word in words.words[:100])
            spelling, problem = Spelling(decimal=decimal, percent=percent), _merged(words, values)
        else:
            order, values, problem = self._dates(index, learned)
            spelling = Spelling(date_order=order)
        values = np.where(words.among(self.gaps), np.nan, values)
        if (strays := self._strays(words, values)).any():
            row = words.first_row(strays)
            found = f"{name} has '{words.words[words.codes[row]]}' on {self.raw.place(row)}"
            if index in self.asked and np.isnan(values).all():
                raise DtreeError(f"{found}, and no {kind} at all. It cannot be read as {kind}s.")
            notes.append(
                f"{found}, which is no {kind}. "
                f"{text.plural(words.counts[strays].sum(), 'such cell is', 'such cells are')} "
                "taken as missing; --categorical reads the column as text."
            )
        spelling = replace(spelling, gaps=self.options.gaps, lenient=bool(strays.any()))
        if kind == "number":
            values = np.where(np.isin(values, spelling.gap_numbers), np.nan, values)
        if spelling.percent:
            notes.insert(0, f"{name} has percentages, which are read as fractions: 5% is 0.05.")
        labels = None
        if self.raw.layout["format"] == "DataFrame" and len(values) <= 1001:
            own = dict(
                zip(values[-2::-1].tolist(), map(number_label, words.originals[::-1]), strict=True)
            )
            labels = tuple(own[value] for value in np.unique(values[~np.isnan(values)]).tolist())
        return Column(
            Field(name, kind, (), spelling), values[words.codes], problem, (*notes,), labels
        )

    def _numbers(self, index: int, learned: Spelling, notes: list[str]) -> tuple[str | None, Array]:
        name, words = self.raw.names[index], self.words[index]
        readings = words.numbers or words.all_numbers()
        likeliest = words.likeliest(readings)
        differ = (readings["point"] != readings["comma"]) & ~np.isnan(readings["point"])
        decimal = self.options.decimal or (likeliest[0] if len(likeliest) == 1 else None)
        decimal = decimal or self.habits.decimal
        if decimal is None and differ.any():
            example, separator = words.words[differ.argmax()], self.raw.layout.get("separator")
            # Where commas part the cells, a point is a decimal point whatever training had.
            decimal = learned.decimal if "," in example or separator != "comma" else None
            euros = "€" in example and "." in example  # no price has three decimals
            usual = "comma" if euros or (separator == "semicolon" and "," in example) else "point"
            decimal = decimal or usual
            if "," in example or separator == "semicolon" or "comma" in (learned.decimal, decimal):
                other = "point" if decimal == "comma" else "comma"
                value = text.exact(readings[decimal][differ.argmax()])
                notes.append(
                    f"{name}: '{example}' is ambiguous, and is read as {value}. "
                    f"If that is wrong, give --decimal {other}."
                )
        return decimal, readings[decimal or "point"]

    def _dates(self, index: int, learned: Spelling) -> tuple[str | None, Array, str | None]:
        name, words = self.raw.names[index], self.words[index]
        stated = self.options.date_order or self.raw.declared.get(name, ("", None))[1]
        readings = words.all_dates(stated) if stated or not words.dates else words.dates
        if len(readings) == 1:
            return stated or self.habits.date_order, readings["ymd"], None
        likeliest = words.likeliest(readings)
        dotted = "dmy" if dates.is_dotted(words.words) else None
        hints = (learned.date_order, self.habits.date_order, dotted)
        order = stated or (likeliest[0] if len(likeliest) == 1 else None)
        order = order or next((hint for hint in hints if hint in likeliest), None)
        first, last = readings[likeliest[0]], readings[likeliest[-1]]
        differ = (first != last) & ~np.isnan(first)
        if order or not differ.any():
            return order, readings[order] if order else first, None
        if (first_only := differ & np.isnan(last)).any():
            last_only = np.isnan(first) & ~np.isnan(last)
            both = (words.words[which.argmax()] for which in (first_only, last_only))
            return (
                None,
                first,
                "it mixes two orders, as in '{}' and '{}'; correct one".format(*both),
            )
        problem = (
            f"day and month cannot be told apart in '{words.words[differ.argmax()]}'; "
            f"give --date-order {' or '.join(likeliest)}"
        )
        return None, first, problem

    def _categories(self, index: int) -> Column:
        name, words = self.raw.names[index], self.words[index]
        gap_words = self.habits.gap_words & words.gap_words
        if index in self.asked and words.numbers and self._mostly(words, words.numbers):
            gap_words = frozenset(words.gap_words - set(self.options.not_gaps))
        known = ~words.among(self.gaps | gap_words)
        present = [words.words[position] for position in np.flatnonzero(known).tolist()]
        case = self.options.case or ("keep" if case_matters(present) else "merge")
        groups = spellings(words, known, case == "keep")
        codes = np.full(len(words.words), -1, np.int32)
        codes[[member for group in groups.values() for member in group]] = np.repeat(
            np.arange(len(groups)), [len(group) for group in groups.values()]
        )
        notes = self._category_notes(index, groups, gap_words)
        spelling = Spelling(gaps=(*self.options.gaps, *sorted(gap_words)), keep_case=case == "keep")
        labels = None
        if self.raw.layout["format"] == "DataFrame":
            commonest = (max(group, key=words.counts.__getitem__) for group in groups.values())
            labels = tuple(label(words.originals[position]) for position in commonest)
        field = Field(name, "category", tuple(groups), spelling, aliases(words, groups))
        return Column(field, codes[words.codes], None, notes, labels)

    def _category_notes(
        self, index: int, groups: dict[str, list[int]], gap_words: frozenset[str]
    ) -> tuple[str, ...]:
        name, words, notes = self.raw.names[index], self.words[index], []
        if merged := [(category, group) for category, group in groups.items() if len(group) > 1]:
            category, group = merged[0]
            spelled = " and ".join(f"'{words.originals[position]}'" for position in group[:3])
            notes.append(
                f"{name}: {spelled} differ only in case, width or spaces, and are read as one, "
                f"'{category}'. --case keep keeps letter case apart."
            )
        elif not self.options.case and len({c.casefold() for c in groups}) < len(groups):
            notes.append(f"{name} has short codes that differ in case; --case merge joins them.")
        if dotted := next((c for c in groups if c.endswith(".") and c[:-1] in groups), None):
            notes.append(
                f"{name} has both '{dotted[:-1]}' and '{dotted}', which are two categories. "
                "If they are one, correct the file."
            )
        if index not in self.asked and len(groups) > FEW_VALUES and (unit := words.unit):
            notes.append(
                f"{name} is read as text, since its numbers end in '{unit}', as on "
                f"{self.raw.place(words.first_row(words.ending_in(unit)))}. "
                "Remove the unit to split it by threshold."
            )
        if index not in self.asked and len(groups) > FEW_VALUES and words.are_times:
            notes.append(
                f"{name} holds durations or times of day, which are read as text. "
                "Write them as hours or seconds to split them by threshold."
            )
        if gap_words:
            notes.append(
                f"{name}: '{min(gap_words)}' counts as missing, as it does among the numbers; "
                f"--not-gaps {min(gap_words)} makes it a category."
            )
        if index not in self.asked and words.numbers:
            values = words.numbers[words.likeliest(words.numbers)[0]]
            strays = self._strays(words, values)
            many = np.count_nonzero(~np.isnan(values)) > max(FEW_VALUES, 4 * strays.sum())
            strays &= many or np.array([not any(map(str.isdigit, w)) for w in words.words])
            mostly = words.counts[~np.isnan(values)].sum() > 2 * words.counts[strays].sum()
            if (many or mostly) and strays.any():
                row = words.first_row(strays)
                notes.append(
                    f"{name} is read as text, since {self.raw.place(row)} has "
                    f"'{words.words[words.codes[row]]}'; --numeric reads such words as missing."
                )
        return tuple(notes)


def _merged(words: Words, values: Array) -> str | None:
    """A problem if different whole numbers came out as one value."""
    large = np.flatnonzero(np.abs(values) >= numbers.EXACT_BELOW).tolist()
    whole = {
        words.words[index].lstrip("+"): values[index]
        for index in large
        if _WHOLE.fullmatch(words.words[index])
    }
    return TOO_LONG if len(set(whole.values())) < len(whole) else None
