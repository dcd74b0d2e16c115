"""The true risks of a distribution: solvers behind one interface, and their cache.

`query` reads the arguments of a call, `choice` picks the `Solver`, and the other modules are
solvers. The package reads a distribution only through the description that `Distribution` lists.
"""
