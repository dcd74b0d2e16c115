"""The rules of the built-in families as plain numbers, which the machine's cache can hold."""

from dataclasses import asdict
from typing import Any

from uproc.distributions.shared import Record
from uproc.families.all_partitions.rule import LeastSum
from uproc.families.weighted import WeightedPairs
from uproc.partitions import Cuts, HalfSpace, Nearest, Partition, Tree
from uproc.partitions.base import SingleCell


def rule_to_record(rule: Partition, pairs: WeightedPairs) -> Record:
    """The parameters of a rule that a built-in family found on these pairs."""
    match rule:
        case Cuts():
            return {"cuts": rule.points}
        case HalfSpace():
            return {"normal": rule.normal, "offset": rule.offset}
        case Nearest():
            return {"centers": rule.centers}
        case Tree():
            return {"tree": asdict(rule)}
        case LeastSum():
            return {"labels": rule.label_sample(pairs.sample)}
        case SingleCell():
            return {"cells": 1}
    raise TypeError(f"the machine's cache has no form for {rule!r}")


def rule_from_record(record: Record, pairs: WeightedPairs) -> Partition:
    """The inverse of `rule_to_record`, on the same pairs."""
    match record:
        case {"cuts": cuts}:
            return Cuts(cuts)
        case {"normal": normal, "offset": offset}:
            return HalfSpace(normal, offset)
        case {"centers": centers}:
            return Nearest(centers, metric=pairs.metric)
        case {"tree": tree}:
            return _tree(**tree)
        case {"labels": labels}:
            return LeastSum(pairs, labels)
    return SingleCell()


def _tree(axis: int, at: float, left: Any, right: Any) -> Tree:
    return Tree(axis, at, left and _tree(**left), right and _tree(**right))
