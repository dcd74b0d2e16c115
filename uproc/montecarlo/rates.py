"""The path under which released pickles hold `Rate`."""

from uproc.montecarlo.analysing.rates import Rate as Rate
