"""The name under which the commands run a user's study file.

numba's cache records the module of each function, and imports it when the cache is read. Under a
name that can always be imported, the cache also serves ``python study.py``.
"""
