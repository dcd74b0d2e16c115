"""The path under which released pickles hold `Judgement`."""

from uproc.montecarlo.analysing.verdicts import Judgement as Judgement
