"""What ``uproc analyze`` does with the data that `uproc.readers` gives it.

`space` adds the dissimilarity. `inference` runs the steps, which are in `scores`, `held_out`,
`clusters` and `gap`. `summary` tells the result in words, `record` as JSON, and `output` as files.
"""
