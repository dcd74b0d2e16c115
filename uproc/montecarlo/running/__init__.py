"""Running a study: replicates, their workers and schedule, and the checks before resuming."""
