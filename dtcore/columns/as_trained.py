"""Finding a tree's columns in other data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from dtcore.columns.column import Field
from dtcore.columns.loading import needs_engine, read_any, read_by_engine
from dtcore.columns.queried import Trained
from dtcore.columns.words import as_text
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.names import NameIndex, comma_line, comma_separated
from dtcore.read.naming import named, without_padding
from dtcore.read.raw import GIVEN_NAMES, REPLACED_NAMES, Origin, Raw
from dtcore.read.source import Source, read_unnamed, reading
from dtcore.util import text
from dtcore.util.files import expanded


def read_as_trained(
    source: Source,
    options: Options,
    trained: Mapping[str, str],
    needed: Sequence[Field],
    needs_all_rows: bool,
    target: str | None = None,
) -> tuple[Origin, Raw]:
    """Read a source. If the layout found lacks a needed column, try the layout of training.

    Columns get the `--names` of training. A final column called `target` may be absent.
    """
    if options.table or needs_engine(source, options):
        plain = replace(options, query=None, in_database=False)
        file = partial(read_as_trained, source, plain, trained, (), False, target)
        return read_by_engine(source, options, not needs_all_rows, Trained(needed, trained, file))
    header = {"header": 0 if trained.get("header") == "none" else 1}
    layouts: list[dict[str, Any]] = [{}, header, {**header, "separator": trained.get("separator")}]
    if "sheet" in trained:
        layouts.append({"sheet": trained["sheet"]})
    is_file = isinstance(source, (str, Path)) and not expanded(source).is_fifo()
    may_repeat, reader = is_file or isinstance(source, bytes), read_any
    names, replaced = (
        comma_separated(trained.get(key, "")) for key in (GIVEN_NAMES, REPLACED_NAMES)
    )
    if names and [name.strip() for name in options.names] in ([], names):
        reader = _TrainedNames(names, replaced, target, may_repeat).read
        layouts.insert(2, {"header": 0})
    attempts: list[tuple[Origin, Raw] | DtreeError] = []
    for more in layouts if may_repeat else layouts[:1]:
        try:
            changed = options.changed(more | options.given()) if more else options
            origin, raw = reader(source, changed, needs_all_rows, trained.get("encoding"))
        except DtreeError as error:
            attempts.append(error)
            continue
        if all(position_of(field, raw) is not None for field in needed):
            return origin, raw
        attempts.append((origin, raw))
        if reader is not read_any and raw.layout.get("header", "none") != "none" and not more:
            break  # its header is not to become a row
    if isinstance(attempts[0], DtreeError):
        raise attempts[0]
    return attempts[0]


def with_needed_text(raw: Raw, fields: Sequence[Field], options: Options) -> Raw:
    """With the text of each parsed column that training read otherwise: 1.10 may be a category."""
    if not (parsed := raw.parsed):
        return raw

    def differs(field: Field) -> bool:
        other_mark = not options.decimal and field.cell_format.decimal not in (None, parsed.decimal)
        return field.kind == "date" or field.has_words or other_mark or field.cell_format.percent

    places = (position_of(field, raw) for field in fields if differs(field))
    return raw.with_text(at for at in places if at is not None)


def position_of(field: Field, raw: Raw) -> int | None:
    """The position of a training column among the new rows' columns, if they have it."""
    return raw.position(field.name, field.source_name)


@dataclass(frozen=True)
class _TrainedNames:
    """The names that a tree's columns were given, and the header that they replaced, if any.

    Other data may have either as its header, in any order, or have its columns in training's order.
    """

    names: list[str]
    replaced: list[str]
    target: str | None
    may_repeat: bool
    """Whether the source can be read twice."""

    def read(
        self,
        source: Source,
        options: Options,
        needs_all_rows: bool = False,
        usual_encoding: str | None = None,
    ) -> tuple[Origin, Raw]:
        reader = partial(read_unnamed, needs_all_rows=needs_all_rows, usual_encoding=usual_encoding)
        hinted = replace(options, names=(*self.names, *self.replaced))
        origin, raw = reader(source, hinted)
        # A saved tree's --header was given for the file that it was grown on.
        inherited = options.names and options.header is not None and self.may_repeat
        if inherited and not self._has_its_header_right(raw):
            origin, raw = reader(source, replace(hinted, header=None))
        with reading(origin):
            raw = self._named(raw, is_asked=bool(options.names))
        return replace(origin, layout=raw.layout), raw

    def _has_its_header_right(self, raw: Raw) -> bool:
        """Whether known names are the header or, with no header, are not the first row."""
        first = [as_text(cell) for cells in raw.columns for cell in cells.iloc[:1]]
        top = raw.names if any(raw.header) else first
        are_names = len(top) == max(_found(top, self.names), _found(top, self.replaced))
        return are_names == any(raw.header)

    def _named(self, raw: Raw, is_asked: bool) -> Raw:
        if not any(raw.header) or (raw.header == [*map(str, range(len(raw.header)))]):
            return self._by_position(raw)
        given, replaced = _found(raw.names, self.names), _found(raw.names, self.replaced)
        if raw.names == self.replaced or (is_asked and not given and not replaced):
            return named(raw, self.names)
        header = raw.header
        if replaced > given or raw.names == self.replaced[:-1]:
            places = map(NameIndex(self.replaced).look_up, raw.names)
            pairs = zip(places, header, strict=True)
            header = [own if at is None else self.names[at] for at, own in pairs]
        return self._with_header(raw, header)

    def _by_position(self, raw: Raw) -> Raw:
        raw, names = without_padding(raw, len(self.names)), self.names
        if len(raw.columns) == len(names) - 1 and names[-1] == self.target:
            names = names[:-1]
        if len(raw.columns) != len(names):
            raise DtreeError(
                f"It has no header, and {text.plural(len(raw.columns), 'column')} where training "
                f"had {len(names):,}: {text.listed(names, 20)}. Give it those, or give --names."
            )
        return self._with_header(raw, names)

    def _with_header(self, raw: Raw, header: list[str]) -> Raw:
        """The layout keeps the names, for a tree that is saved again with this data."""
        record = {GIVEN_NAMES: comma_line(self.names), REPLACED_NAMES: comma_line(self.replaced)}
        return replace(raw, header=header, layout=raw.layout | record)


def _found(names: Sequence[str], among: Sequence[str]) -> int:
    known = NameIndex(among)
    return sum(known.look_up(name) is not None for name in names)
