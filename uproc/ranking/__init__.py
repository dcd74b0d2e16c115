"""Ranking as a U-process: scores, their loss, and the family of linear ones.

The response is the last column of `X`, and the other columns are the features.
"""

from uproc.ranking.linear import LinearScores
from uproc.ranking.score import Score

__all__ = ["LinearScores", "Score"]
