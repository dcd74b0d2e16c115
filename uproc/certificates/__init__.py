"""Proven bounds against every partition, from a semidefinite relaxation."""
