"""Storing a study: replicates as Arrow tables, and the folder of a saved run."""
