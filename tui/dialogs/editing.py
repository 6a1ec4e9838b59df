"""Making a split by hand, with its gain shown beside the best before it is applied."""

from collections.abc import Callable
from dataclasses import replace

from rich.text import Text

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.explain import branch_names, chaid_summaries
from dtcore.fit import Candidate, Ranking
from dtcore.read import find_names
from dtcore.session import (
    Change,
    PricedSplit,
    SplitPrice,
    hand_made_split,
    parse_cuts,
    price_split,
    split_node,
)
from dtcore.text import clipped
from dtcore.tree import ROWS, Classification, Schema, Split
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import PreviewForm
from tui.dialogs.host import Host
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.widgets.text import plain
from tui.widgets.theme import BOLD, DIM, theme_of

MOST_LISTED = 60
USUAL, ALONE = "usual", "alone"


def _missing_choices(branches: int) -> dict[str, str]:
    """Where missing rows can go. Besides the two named values, a value is a branch's index."""
    return {
        USUAL: "as the algorithm sends them",
        **{str(branch): f"in branch {branch + 1}" for branch in range(branches)},
        ALONE: "in a branch of their own",
    }


def _group_choices(count: int) -> dict[str, str]:
    return {str(index): str(index + 1) for index in range(count)}


def _missing_value(split: Split, is_applied: bool) -> str:
    """The choice to start on. Only the node's own split keeps a branch that was chosen for them."""
    if split.known_branches == 1:
        return ALONE
    if not (is_applied and split.placed) or split.missing_branch is None:
        return USUAL
    return ALONE if split.branches > split.known_branches else str(split.missing_branch)


def _test_lines(schema: Schema, candidate: Candidate) -> list[Text]:
    test = candidate.test
    return [Text("  " + " ".join(chaid_summaries(schema, test)[0]))] if test else []


def edit(session: Session, screen: Host) -> None:
    ranking, candidate = session.require_ranking(), session.candidate
    if candidate is None:
        raise DtreeError("This column has no split here to edit.")
    if candidate.split.column in ranking.dataset.left_out:
        raise DtreeError('This column is left out. Choose "Use or leave out the column" in Ctrl+P.')
    screen.open_dialog(_Editor(session, ranking, candidate.split))


class _Editor(PreviewForm):
    """A form for a split's thresholds or groups, and for the branch of its missing rows."""

    RESULT_LINES = 9

    def __init__(self, session: Session, ranking: Ranking, start: Split) -> None:
        self.session, self.ranking, self.start = session, ranking, start
        self.model, self.path = session.model, session.path
        self.field = field = ranking.dataset.fields[start.column]
        self.codes = sorted(code for group in start.groups for code in group)
        if not start.groups:
            cuts = ", ".join(map(field.show, start.cuts))
            entries = [
                Entry(
                    "cuts",
                    "Thresholds",
                    cuts,
                    "One threshold, or several with commas between them.",
                )
            ]
        elif len(self.codes) > MOST_LISTED:
            names = ",".join(field.categories[code] for code in start.groups[0])
            hint = "Its categories, with commas between them. Branch 2 gets the rest."
            entries = [Entry("first", "Branch 1", names, hint)]
        else:
            entries = self._category_entries()
        missing = _missing_value(start, is_applied=start == session.node.split)
        ways = _missing_choices(start.known_branches)
        hint = "Where a row goes if it has no value in this column."
        entries.append(Entry("missing", "Missing values", missing, hint, ways))
        super().__init__(f"Split {field.name} by hand", entries, verb="split")
        self.jobs.patience = session.jobs.patience

    def _category_entries(self) -> list[Entry]:
        choices, target = self.session.choices, self.ranking.dataset.target
        about, levels = {}, dict.fromkeys(self.codes, 0.0)
        if choices and choices.field.kind == "category":
            label = self.session.rated or 0
            for code, stats in zip(choices.codes, choices.histogram.stats, strict=True):
                if code is None:
                    continue
                level = f"mean {target.describe(stats)}"
                if isinstance(target, Classification):
                    level = (
                        f"{text.percent(target.rates(stats)[label], 0):>4} {target.names[label]}"
                    )
                if self.ranking.dataset.options.weight:
                    level += " by weight"
                levels[code] = float(target.rates(stats)[label])
                about[code] = f"{text.plural(round(stats[ROWS], 1), 'row'):>11}, {level}"
        groups = _group_choices(max(len(self.start.groups), 2))
        return [
            Entry(
                str(code),
                self.field.categories[code],
                str(self.start.branch_of(code) or 0),
                hint="Give each category the number of a group. Every group becomes a branch.",
                choices=groups,
                remark=about.get(code, ""),
            )
            for code in sorted(self.codes, key=lambda c: c if self.field.ordered else -levels[c])
        ]

    def values_changed(self) -> None:
        if "first" not in self.fields.entries:
            self._offer_groups()
        super().values_changed()

    def _offer_groups(self) -> None:
        """A category may join the groups of the others, or start one more."""
        values = self.fields.values
        groups = {code: int(values[str(code)]) for code in self.codes}
        for code in self.codes:
            last = max((groups[other] for other in self.codes if other != code), default=0)
            with_one_more = min(last + 2, len(self.codes))  # groups count from 0
            up_to_its_own = groups[code] + 1
            choices = _group_choices(max(with_one_more, up_to_its_own, 2))
            self.fields.revise(replace(self.fields.entries[str(code)], choices=choices))

    def _maker(self) -> Callable[[], Split]:
        """Read the form now, and give the slow part: making the split may pass over the rows."""
        values, groups = self.fields.values, []
        cuts: tuple[float, ...] = ()
        if "cuts" in values:
            cuts = parse_cuts(values["cuts"], self.field)
        elif "first" in values:
            first = find_names(values["first"].split(","), self.field.categories, "category")
            groups = [sorted(first), sorted({*self.codes} - {*first})]
        else:
            number = {code: int(values[str(code)]) for code in self.codes}
            groups = [[c for c in self.codes if number[c] == n] for n in sorted({*number.values()})]
        branches = len(groups) or len(cuts) + 1
        ways = _missing_choices(branches)
        self.fields.revise(replace(self.fields.entries["missing"], choices=ways))
        missing = self.fields.values["missing"]
        way = None if missing == USUAL else branches if missing == ALONE else int(missing)
        return lambda: hand_made_split(self.ranking, self.start.column, cuts, groups, way)

    def _price_task(self) -> Task[PricedSplit]:
        make = self._maker()

        def work() -> PricedSplit:
            return price_split(self.model, self.path, self.ranking, make(), ())

        return Task("price", self.fields.values, "Comparing", work)

    def preview(self) -> list[Text]:
        if (priced := self.request(self._price_task())) is None:
            return [Text("Comparing it with the best split…", DIM)]
        return self._price_lines(*priced)

    def _price_lines(self, yours: Candidate, prices: list[SplitPrice], emptied: str) -> list[Text]:
        schema = self.model.schema
        gain = schema.algorithm.criterion.drop

        def sizes(candidate: Candidate) -> str:
            return text.listed(
                [text.count(round(rows, 1)) for rows in candidate.branches[:, ROWS]], 6
            )

        tests = " | ".join(branch_names(schema, yours, 2)[:4])
        lines = [
            Text.assemble(("Yours  ", BOLD), clipped(f"{self.field.name} {tests}", 66)),
            Text(f"  {gain.name} {text.figure(yours.drop, 6)} · rows {sizes(yours)}"),
        ]
        lines += _test_lines(schema, yours)
        for price in prices:
            rival, split = price.rival, price.rival.split
            name = "Best  " if price is prices[-1] else "Column's best  "
            tail = f": {text.figure(rival.drop, 6)} · rows {sizes(rival)}"
            title = clipped(
                split.title(schema.fields[split.column], 2), max(70 - len(name + tail), 24)
            )
            lines += [Text.assemble((name, BOLD), title, tail), plain(f"  {price.words}")]
            lines += _test_lines(schema, rival)
        if emptied:
            lines.append(plain(emptied, theme_of(self.app).warning))
        return lines

    def submit(self, values: Values) -> None:
        make = self._maker()
        if error := self.jobs.error(self._price_task()):
            raise DtreeError(error)

        def work() -> Change:
            return split_node(self.model, self.path, make(), self.ranking)

        self.close(lambda: self.session.split("Splitting", work))
