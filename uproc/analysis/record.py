"""An analysis as JSON, for programs."""

import math
from dataclasses import asdict
from typing import Any

from uproc.analysis.inference import Analysis
from uproc.analysis.scores import Score


def as_json(analysis: Analysis) -> dict[str, Any]:
    """The numbers. docs/analyze.md lists the keys."""
    data, held_out, choice = analysis.data, analysis.held_out, analysis.choice
    models = choice.models.to_dict("records")
    stability = analysis.clusters.stability
    checks = stability.table.set_index("cells")
    return {
        "n": len(data.values),
        "columns": data.columns,
        "dropped_rows": int((~data.kept).sum()),
        "labels": {name: _score(score) for name, score in analysis.scores.items()},
        "models": models,
        "selected": models[choice.winner],
        "selection_rows": len(choice.rows),
        "guarantee": "estimate" if choice.reasons else "finite-sample",
        "reasons": choice.reasons,
        "held_out": held_out and _with_interval(held_out.score),
        "gap": asdict(analysis.gap),
        "ranking": [{"name": name, **asdict(one)} for name, one in analysis.ranking.items()],
        "by_cells": [
            {
                "cells": cells,
                "held_out": _with_interval(risk.score),
                "strength": float(checks["strength"][cells]),
                "valleys": float(checks["valleys"][cells]),
                "certificate": risk.certificate,
            }
            for cells, risk in analysis.by_cells.items()
        ],
        "stable_cells": stability.cells if analysis.by_cells else None,
        "stable_family": repr(analysis.clusters.family),
        "rival_cells": choice.rivals,
        "one_cell": choice.one_cell,
        "certificate_guarantee": _certificate_guarantee(analysis),
    }


def _certificate_guarantee(analysis: Analysis) -> str | None:
    if all(risk.certificate is None for risk in analysis.by_cells.values()):
        return None
    return "estimate" if analysis.space.fitted else "finite-sample"


def _score(score: Score) -> dict[str, float]:
    added = {} if score.pairs_stderr is None else {"pairs_stderr": score.pairs_stderr}
    return {"scatter": score.scatter, "stderr": score.stderr, **added}


def _with_interval(score: Score) -> dict[str, float | None]:
    # JSON has no infinity, which is the upper end if all the measured rows are equal.
    return {
        **_score(score),
        "low": score.low,
        "high": None if math.isinf(score.high) else score.high,
    }
