"""The `dtree evaluate` command."""

from argparse import Namespace

from dtcore.api import load
from dtcore.cli.arguments import options_of
from dtcore.cli.console import note, progress_line, show, show_json, source_of
from dtcore.exploration.resuming import ready_to_score
from dtcore.export.evaluation import Evaluation


def evaluate(parsed: Namespace) -> None:
    model, options = load(parsed.tree), options_of(parsed)
    with progress_line():
        model = ready_to_score(model)
        comparison = model.compare(source_of(parsed.data), options, parsed.label)
    evaluation = Evaluation(comparison)
    if parsed.json:
        show_json(dict(evaluation))
    else:
        show(str(evaluation).splitlines())
    note(evaluation["notes"])
