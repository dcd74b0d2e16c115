"""Monte Carlo studies: run a function over a grid, store the replicates, and judge rates.

`design`, `seeds` and `plan` say what a study asks for. `running` computes it, `storing` keeps it,
and `analysing` makes estimates and rates of it. Workers import this package, so only `storing`,
`analysing` and the runner may load pandas or pyarrow.
"""
