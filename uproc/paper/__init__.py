"""The paper's claims, as ordinary studies on the public interface.

A module of `claims` simulates, and gives statements and a table. `figures` draws from those tables
alone, so a change there runs no simulation again. `reproduction` runs both and writes the folder.
"""
