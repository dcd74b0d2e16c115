"""The figure of each claim, drawn from its table alone.

The figure of the claim "a-b" is the function `a_b(figure, table)`, in any module of this package.
"""
