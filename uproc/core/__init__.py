"""What every risk shares: rules and their kernels, families, objectives and fits."""
