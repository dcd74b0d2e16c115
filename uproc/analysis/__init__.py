"""What ``uproc analyze`` does with the data that `uproc.readers` gives it.

`space` adds the dissimilarity. `inference` computes, with `scores`, `labellings`, `cell_counts` and
`clusters`. `summary` tells the result in words, `record` as JSON, and `output` as files.
"""
