"""The rates of a study: a fit for each combination of the factors that are not sizes."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from uproc.montecarlo.analysing.laws import is_law, resolved
from uproc.montecarlo.analysing.rates import NO_RATE, FitOptions, Rate, check_expected, judge_curve
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import SIZE, BySetting, as_label, setting_text, value_at
from uproc.montecarlo.storing.rows import table_of


def fit_rates(
    table: ReplicateTable,
    output: str,
    x: str | Sequence[str],
    options: FitOptions,
    *,
    expected: Any = None,
    constant: BySetting | None = None,
    correction: BySetting | None = None,
    local: bool = False,
) -> tuple[pd.DataFrame, list[str]]:
    """The table of `Results.rates`, and its warnings. A list of factors asks for a joint fit."""
    joint = not isinstance(x, str)
    xs = [x] if isinstance(x, str) else list(x)
    _check_kind_of_fit(xs, joint, local, correction is not None)
    values, notes = table.values(output), table.missing(output)
    if options.quantile is not None:
        table.check_uncontrolled([output], "quantiles")
    sizes = np.column_stack([table.sizes(factor) for factor in xs])
    strays = [name for name in table.expected if name not in table.frame]
    if strays and expected is None and output not in table.expected:
        notes.append(f"the study expects a rate of {strays[0]!r}, which is no output")
    heads = [[factor] for factor in xs] if joint else [[]]
    rows, refusals, groups = list[list[Any]](), list[str](), table.groups(table.others(xs))
    for labels, positions in groups:
        place = f"{output} at {setting_text(labels)}" if labels else output
        own = replace(options, correction=value_at(correction, labels, "correction"))
        stated_constant = value_at(constant, labels, "constant")
        if is_law(law := resolved(expected, labels, "expected")):
            exponent, its_constant = _leading_term(law, xs, own)
            exponents: list[float | None] = [exponent]
            stated_constant = its_constant if stated_constant is None else stated_constant
        else:
            exponents = table.exponents(output, xs, labels, expected)
        check_expected(exponents, stated_constant)
        lacking = np.isnan(values[positions])
        failed_sizes, positions = sizes[positions[lacking], 0], positions[~lacking]
        try:
            curve = own.curve(sizes[positions], values[positions], least=2 if local else None)
        except ValueError as error:
            refusals.append(f"{place}: {error}")
            if not local:
                missing = [*vars(NO_RATE).values(), len(failed_sizes)]
                rows += [[*labels.values(), *head, *missing] for head in heads]
            continue
        notes += [f"{place}: {caution}" for caution in curve.cautions()]
        for span in [curve[i : i + 2] for i in range(len(curve) - 1)] if local else [curve]:
            ends = [as_label(size, xs[0]) for size in span.sizes[:, 0]] if local else []
            failed = np.isin(failed_sizes, ends).sum() if local else len(failed_sizes)
            rates, remarks = judge_curve(span, exponents, stated_constant, own)
            notes += [f"{place}: {remark}" for remark in remarks]
            for head, rate in zip(heads, rates, strict=True):
                rows.append([*labels.values(), *head, *ends, *vars(rate).values(), failed])
    if refusals and len(refusals) == len(groups):
        raise ValueError(refusals[0])
    columns = ["factor"] if joint else [f"{xs[0]}_from", f"{xs[0]}_to"] if local else []
    columns += [*(field.name for field in fields(Rate)), "failed"]
    frame = table_of(rows, table.others(xs), columns)
    for name in ["verdict", "constant_verdict", "reps_needed"]:  # pandas would make None a NaN.
        frame[name] = pd.Series([row[list(frame).index(name)] for row in rows], dtype=object)
    if not frame["failed"].any():
        frame = frame.drop(columns="failed")
    return frame.astype({"reps_needed": "Int64"}), notes + refusals


def fit_several(
    table: ReplicateTable,
    outputs: list[str],
    x: str | Sequence[str],
    options: FitOptions,
    *,
    local: bool,
    **theory: Any,
) -> tuple[pd.DataFrame, list[str]]:
    """The tables of `fit_rates`, stacked. Each part of the `theory` may be a dict by output."""
    if not outputs:
        raise ValueError("output is an empty list; name at least one")
    tables, notes = {}, []
    for output in outputs:
        own = {
            name: part.get(output)
            if isinstance(part, Mapping) and set(part) <= set(outputs)
            else part
            for name, part in theory.items()
        }
        tables[output], more = fit_rates(table, output, x, options, local=local, **own)
        notes += more
    frame = stacked(tables)
    if "failed" in frame:
        frame["failed"] = frame["failed"].fillna(0).astype(int)
    return frame, notes


def stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The outputs' tables, one below the other, with a first column ``output``."""
    if not tables:
        return pd.DataFrame()
    frame = pd.concat(tables, names=["output"]).rename(columns={"output": "output_"})
    return frame.reset_index("output").reset_index(drop=True)


def _leading_term(law: Any, xs: list[str], options: FitOptions) -> tuple[float, float | None]:
    """The exponent of a law's slowest term, and its constant if that is the one being fitted."""
    terms = sorted(zip(law.terms["exponent"], law.terms["constant"], strict=True), reverse=True)
    if xs != [SIZE] or not terms:
        raise ValueError(f"a law gives a rate only in {SIZE!r}, and only if it has a term")
    if len(terms) > 1 and options.correction is None:
        raise ValueError(
            "a law of several terms has no single exponent at these sizes; judge it with "
            f"against(), or fit its two slowest terms with correction={terms[1][0]:.4g}"
        )
    exponent, constant = terms[0]
    return exponent, constant if options.quantile is None and not options.log_power else None


def _check_kind_of_fit(xs: list[str], joint: bool, local: bool, corrected: bool) -> None:
    if not xs or len(set(xs)) < len(xs):
        raise ValueError(f"x must name one factor or several different ones, not {xs}")
    if local and corrected:
        raise ValueError(
            "local=True has two sizes a fit, too few for correction=; give one of them"
        )
    if (local and joint) or (corrected and len(xs) > 1):
        option = "local=True" if local else "correction="
        raise ValueError(f"{option} needs a single factor, such as x={xs[0]!r}, not a joint fit")
