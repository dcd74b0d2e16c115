"""``uproc replay``."""

from collections.abc import Collection
from contextlib import suppress
from typing import Annotated

import typer

from uproc.cli.console import FAILED, note
from uproc.cli.studies import StudyFile, load_plan


def replay(
    file: StudyFile,
    rep: Annotated[int, typer.Option(metavar="R", help="The replicate's number, from 0.")],
    factors: Annotated[
        list[str] | None, typer.Argument(metavar="FACTOR=VALUE...", help="Its setting.")
    ] = None,
) -> None:
    """Run one replicate in this process, and show its outputs or its traceback."""
    from uproc._checks import as_count
    from uproc.montecarlo.running.replicates import Batch, Job
    from uproc.montecarlo.running.workers import InProcess

    plan, labels = load_plan(file), {}
    for word in factors or []:
        name, equals, text = word.partition("=")
        if not equals:
            raise ValueError(f"a factor must be given as FACTOR=VALUE, not {word!r}")
        labels[name] = _label(text, plan.design.levels.get(name, ()))
    here = InProcess(Job(plan.trial, plan.seed, [plan.design.find(labels)]))
    here.submit(Batch(0, [as_count(rep, "--rep", least=0, most=2**63)]))
    _, outcome = here.collect()
    if outcome.traceback:
        note(outcome.traceback)
        raise typer.Exit(FAILED)
    for name, (value,) in outcome.outputs.items():
        print(f"{name} = {value!r}")


def _label(text: str, labels: Collection[object]) -> object:
    """The label that is written so; else the number that the text spells."""
    for label in labels:
        if text == str(label) or (isinstance(label, bool) and text == str(label).lower()):
            return label
    with suppress(ValueError):
        return float(text)
    return text
