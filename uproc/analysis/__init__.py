"""What ``uproc analyze`` does with the data that `uproc.readers` gives it.

`space` adds the dissimilarity, `inference` computes, and `summary` and `output` tell the result.
"""
