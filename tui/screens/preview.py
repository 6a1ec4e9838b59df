"""The panel that shows a table, a saved tree or a folder before it is opened."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from dtcore import text
from dtcore.session import (
    CategoryShares,
    ColumnPreview,
    Distribution,
    NumberSpread,
    TablePreview,
    TreePreview,
)
from dtcore.text import clipped, visible
from tui.screens.distributions import picture, sparkline, summary
from tui.state.folders import Listing
from tui.widgets.lines import Lines
from tui.widgets.marks import class_bar, class_name
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM

Content = TablePreview | TreePreview | Listing | str
NARROWEST, ROOMY, WIDEST, GAP, WIDEST_PICTURE = 4, 12, 22, 2, 100
DECIMALS = 5


class Subject(NamedTuple):
    """What is under the cursor. Its content is a plain line if it has no preview."""

    title: str = ""
    caption: str = ""
    content: Content | None = None
    is_bundled: bool = False


class Preview(Lines):
    subject = Subject()

    @property
    def title(self) -> str:
        return self.subject.title

    def lines(self, width: int, height: int) -> list[Text]:
        return self.remembered((self.subject, width, height), lambda: self._lines(width, height))

    def _lines(self, width: int, height: int) -> list[Text]:
        (_, caption, content, _), width = self.subject, width - 2
        self.position = ""
        lines = wrapped(plain(caption, BOLD), width) if caption else []
        if isinstance(content, TablePreview):
            lines += self._table(content, width, height - len(lines))
        elif isinstance(content, TreePreview):
            lines += self._tree(content, width)
        elif isinstance(content, Listing):
            lines += self._folder(content, height)
        elif content:
            lines += [line for part in content.split("\n") for line in wrapped(part, width)]
        return [Text.assemble(" ", padded(line, width)) for line in lines[:height]]

    def _table(self, table: TablePreview, width: int, height: int) -> list[Text]:
        lines = [Text(table.size)]
        if not self.subject.is_bundled:
            lines += wrapped(table.layout, width)
        elif table.algorithm:
            lines[0] += Text.assemble((" · opens as ", DIM), (table.algorithm, self.theme.key))
        if target := table.target:
            sampled = f" in the first {table.sampled:,} rows" if table.sampled else ""
            tall = max(min(height // 4, 9), 2)
            lines += self._target(target.name, target.distribution, sampled, width, tall)
        return [*lines, Text(), *self._rows(table, width, height - len(lines) - 1)]

    def _target(
        self, name: str, values: Distribution, where: str, width: int, height: int
    ) -> list[Text]:
        width, about, lines = min(width, WIDEST_PICTURE), "", []
        if isinstance(values, CategoryShares):
            about = f" · {text.plural(values.categories, 'class', 'classes')}"
            legend = summary(values, width, counts=True)
            if legend.plain.endswith(" …"):
                legend = summary(values, width)
            lines = [class_bar(values.counts[:, 0], width, self.theme), legend]
        elif isinstance(values, NumberSpread):
            about = f" · {summary(values, width).plain}, mean {values.show(values.mean)}"
            lines = picture(values, width, height + 2, self.theme)
        heading = Text.assemble(("Target ", DIM), (clipped(name, width // 2), BOLD))
        return [Text(), heading.append(about + where, DIM), *lines]

    def _rows(self, table: TablePreview, width: int, height: int) -> list[Text]:
        """The first rows under each column's distribution, with the target always at the right."""
        rows = max(height - 2, 1)
        least = min(max(width // table.columns - 3 * GAP, NARROWEST), ROOMY)
        last = [self._column(table.target, rows, least, width // 3, True)] if table.target else []
        room = width - sum(column[0].cell_len for column in last)
        columns: list[list[Text]] = []
        for sample in table.others:
            if room < NARROWEST + GAP:
                break
            column = self._column(sample, rows, least, max(width // 4, ROOMY), False)
            if column[0].cell_len + GAP > room:
                if sample.is_number or room < 8 + GAP:
                    break
                column = self._column(sample, rows, least, room - GAP, False)
            columns.append(column)
            room -= column[0].cell_len + GAP
        columns += last
        if len(columns) < table.columns:
            self.position = f"{len(columns)} of {table.columns:,} columns"
        return [Text(" " * GAP).join(cells) for cells in zip(*columns, strict=True)]

    def _column(
        self, sample: ColumnPreview, rows: int, least: int, most: int, is_target: bool
    ) -> list[Text]:
        values, words = sample.distribution, sample.cells[:rows]
        right = sample.is_number
        cells = [plain(word) for word in (_on_their_points(words) if right else words)]
        if isinstance(values, CategoryShares) and values.are_classes:
            labels, right = {name: label for label, name in enumerate(values.names)}, False
            cells = [class_name(labels[w], w) if w in labels else plain(w) for w in words]
        cells = [cell if cell.plain.strip() else Text("?", DIM) for cell in cells]
        heading = plain(sample.name, self.theme.key if is_target else BOLD)
        width = min(max(least, *(cell.cell_len for cell in (heading, *cells))), most, WIDEST)
        for cell in (heading, *cells):
            cell.pad_left(max(width - cell.cell_len, 0) if right else 0)
            if not (sample.in_use or is_target):
                cell.stylize(DIM)
        spark = sparkline(values, width, self.theme, sample.in_use or is_target)
        return [padded(cell, width) for cell in (heading, spark, *cells)]

    def _tree(self, tree: TreePreview, width: int) -> list[Text]:
        return [
            Text(f"A saved tree, grown on {visible(tree.data)}", BOLD),
            Text.assemble(tree.size, (" · ", DIM), (tree.algorithm, self.theme.key)),
            *self._target(tree.target, tree.classes, "", width, 0),
            Text(),
            *map(Text, tree.outline),
        ]

    def _folder(self, listing: Listing, height: int) -> list[Text]:
        entries, folders = listing.entries, listing.folders
        files = text.plural(len(entries) - folders, "file")
        about = (
            f"{text.plural(folders, 'folder')} and {files}{'' if listing.is_whole else ' or more'}"
        )
        names = (Text(entry.name, BOLD if entry.is_folder else "") for entry in entries[:height])
        return [Text(about, DIM), Text(), *names]


def _on_their_points(numbers: Sequence[str]) -> list[str]:
    """Numbers with few decimals, padded at the right so that their points line up."""
    words = [*map(_rounded, numbers)]
    tails = [len(word) - word.index(".") if "." in word else 0 for word in words]
    return [word + " " * (max(tails) - tail) for word, tail in zip(words, tails, strict=True)]


def _rounded(number: str) -> str:
    """To `DECIMALS` places or, if it is under 0.1, to so many digits."""
    if len(number.partition(".")[2]) <= DECIMALS:
        return number
    is_plain = "e" not in number and abs(float(number)) >= 0.1
    return format(float(number), f".{DECIMALS}{'f' if is_plain else 'g'}")
