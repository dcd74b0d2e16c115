"""Analysing a study: estimates, rates and verdicts, and their tables and figures."""
