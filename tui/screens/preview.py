"""The panel that shows a table, a saved tree or a folder before it is opened."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from dtcore import text
from dtcore.export import class_symbol
from dtcore.session import (
    CategoryShares,
    ColumnPreview,
    Distribution,
    NumberSpread,
    TablePreview,
    TreePreview,
)
from tui.screens.distributions import picture, sparkline, summary
from tui.state.folders import Listing
from tui.widgets.lines import Lines
from tui.widgets.marks import class_bar, class_name
from tui.widgets.tabular import Column, fitted_table, indented, table_lines, table_width
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM, foreground

NARROWEST, ROOMY, WIDEST = 4, 12, 22
"""Widths of a column of the first rows."""
GAP = 2
WIDEST_PICTURE = 100
DECIMALS = 5
BAGS = [(10, 0, "0.00", "0.00"), (8, 2, "0.32", "0.72"), (5, 5, "0.50", "1.00")]
"""The balls of two classes, with their gini and entropy."""
ABOUT_BALLS = """\
A tree splits its rows into groups that are less mixed. Gini and entropy measure how mixed a \
group is.

Press Enter to add and remove balls, and see both worked out."""


class Balls:
    """Stands for the lesson on balls."""


Content = TablePreview | TreePreview | Listing | Balls | str


class Subject(NamedTuple):
    """What is under the cursor. Its content is plain text if it has no other preview."""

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
        key = self.subject, width, height
        return self.remembered(key, lambda: self._lines(width - 2, height))

    def _lines(self, width: int, height: int) -> list[Text]:
        caption, content = self.subject.caption, self.subject.content
        self.position = ""
        lines = wrapped(plain(caption, BOLD), width) if caption else []
        if isinstance(content, TablePreview):
            lines += self._table(content, width, height - len(lines))
        elif isinstance(content, TreePreview):
            lines += self._tree(content, width)
        elif isinstance(content, Listing):
            lines += _folder(content, height)
        elif isinstance(content, Balls):
            lines += [Text(), *_bags(width), *_paragraphs(ABOUT_BALLS, width)]
        elif content:
            lines += _paragraphs(content, width)
        return indented(padded(line, width) for line in lines[:height])

    def _table(self, table: TablePreview, width: int, height: int) -> list[Text]:
        lines = [Text(table.size)]
        if not self.subject.is_bundled:
            lines += wrapped(table.layout, width)
        elif table.algorithm:
            opens_as = Text.assemble(("opens as ", DIM), (table.algorithm, self.theme.key))
            together = Text.assemble(table.size, (" · ", DIM), opens_as)
            lines = [together] if together.cell_len <= width else [*lines, opens_as]
        if target := table.target:
            about, drawn = self._target(target.distribution, width, height=min(height // 4, 9))
            if table.sampled:
                about += f" in the first {table.sampled:,} rows"
            lines += [Text(), *_target_heading(target.name, about, width), *drawn]
        return [*lines, Text(), *self._rows(table, width, height - len(lines) - 1)]

    def _target(self, values: Distribution, width: int, height: int) -> tuple[str, list[Text]]:
        """A few words on the target's values, and a picture of them."""
        width = min(width, WIDEST_PICTURE)
        if isinstance(values, NumberSpread):
            about = f" · {summary(values, width).plain}, mean {values.show(values.mean)}"
            return about, picture(values, width, max(height, 2) + 2, self.theme, is_target=True)
        if values is None:
            return "", []
        legend = summary(values, width, with_counts=True)
        if legend.plain.endswith(" …"):
            legend = summary(values, width)
        about = f" · {text.plural(values.categories, 'class', 'classes')}"
        return about, [class_bar(values.counts[:, 0], width, self.theme), legend]

    def _rows(self, table: TablePreview, width: int, height: int) -> list[Text]:
        """The first rows under each column's distribution, with the target always at the right."""
        rows = max(height - 2, 1)
        samples = table.others
        if self.subject.is_bundled:  # its identifiers are the least worth seeing
            samples = sorted(samples, key=lambda sample: not sample.in_use)
        least = min(max(width // table.columns - 3 * GAP, NARROWEST), ROOMY)
        widths = range(least, min(max(width // 4, ROOMY), WIDEST) + 1)
        columns = [self._column(table.target, rows, widths, is_target=True)] if table.target else []
        for place, sample in enumerate(samples):
            column = self._column(sample, rows, widths)
            if table_width([*columns, column]) > width:
                break
            columns.insert(place, column)
        if len(columns) < table.columns:
            self.position = f"{len(columns)} of {table.columns:,} columns"
        return table_lines(columns) if columns else []

    def _column(
        self, sample: ColumnPreview, rows: int, widths: range, is_target: bool = False
    ) -> Column:
        """The name, the sparkline and the first cells. Only words are cut, and never a number."""
        values, words = sample.distribution, sample.cells[:rows]
        longest, are_numbers = widths[-1], False
        if isinstance(values, CategoryShares) and values.are_classes:
            labels = {name: label for label, name in enumerate(values.names)}
            cells = [
                class_name(labels[word], text.clipped(word, longest)) if word in labels else Text()
                for word in words
            ]
        elif sample.is_number:
            are_numbers = True
            cells = [plain(number) for number in _on_their_points(words)]
        else:
            cells = [plain(text.clipped(word, longest)) for word in words]
        cells = [cell if cell.plain.strip() else Text("?", DIM) for cell in cells]
        heading = plain(text.clipped(sample.name, longest), self.theme.key if is_target else BOLD)
        in_use = sample.in_use or is_target
        if not in_use:
            for cell in (heading, *cells):
                cell.stylize(DIM)
        width = max(Column(heading, cells).width, widths.start)
        spark = sparkline(values, width, self.theme, in_use=in_use, is_target=is_target)
        return Column(heading, [spark, *cells], right=are_numbers)

    def _tree(self, tree: TreePreview, width: int) -> list[Text]:
        about, drawn = self._target(tree.classes, width, height=0)
        return [
            plain(f"A saved tree, grown on {tree.data}", BOLD),
            Text.assemble(tree.size, (" · ", DIM), (tree.algorithm, self.theme.key)),
            Text(),
            *_target_heading(tree.target, about, width),
            *drawn,
            Text(),
            *(part for line in tree.outline for part in wrapped(Text(line), width)),
        ]


def _target_heading(name: str, about: str, width: int) -> list[Text]:
    name = text.clipped(name, width // 2)
    return wrapped(Text.assemble(("Target ", DIM), (name, BOLD), (about, DIM)), width)


def _paragraphs(words: str, width: int) -> list[Text]:
    return [line for part in words.split("\n") for line in wrapped(plain(part), min(width, 72))]


def _bags(width: int) -> list[Text]:
    def bag(*counts: int) -> Text:
        balls = Text()
        for label, count in enumerate(counts):
            balls.append(f"{class_symbol(label)} " * count, foreground(label))
        return balls

    firsts, seconds, ginis, entropies = zip(*BAGS, strict=True)
    bags = Column("", [*map(bag, firsts, seconds)], right=False)
    lines = fitted_table([bags, Column("gini", ginis), Column("entropy", entropies)], width, gap=3)
    return [lines[0], *(spaced for line in lines[1:] for spaced in (line, Text()))]


def _folder(listing: Listing, height: int) -> list[Text]:
    folders = text.plural(listing.folders, "folder")
    files = text.plural(len(listing.files) - listing.folders, "file")
    about = f"{folders} and {files}" if listing.is_whole else f"{folders} and {files} or more"
    names = (Text(file.name, BOLD if file.is_folder else "") for file in listing.files[:height])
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
