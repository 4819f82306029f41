"""The engines against each other: on one job, and across a sweep of jobs."""
