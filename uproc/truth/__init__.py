"""The true risks of a distribution: solvers behind one interface, and their cache.

`calls` and `query` read the arguments of a call, `choice` picks a `Solver`, and most other modules
are solvers. The package reads a distribution only through the members that `Distribution` lists.
"""
