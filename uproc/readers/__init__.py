"""Users' files, read as a table of numbers or as a square matrix.

`files` hands a file to the reader of its format, `layout` and `matrix_layout` find the header
and the rows, `numerals` reads the numbers, and `points` and `matrix` give the `Dataset`. Every
refusal is a ValueError that names the line, and whatever is skipped or assumed becomes a note.
"""
