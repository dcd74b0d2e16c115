"""The path under which released pickles hold `Results`."""

from uproc.montecarlo.analysing.results import Results as Results
