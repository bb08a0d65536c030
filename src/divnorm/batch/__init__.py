"""File-to-file jobs, on any `concurrent.futures` executor, that can be stopped and resumed.

Workers only read: they hand back bytes, and this process writes them. So a worker that dies leaves
nothing behind, and a job can be run twice.
"""

from divnorm.batch.job import Job, Outcome, Product, Work
from divnorm.batch.journal import JOURNAL, Journal
from divnorm.batch.names import find_sources, name_targets
from divnorm.batch.runner import as_finished, explain, run_jobs

__all__ = [
    "JOURNAL",
    "Job",
    "Journal",
    "Outcome",
    "Product",
    "Work",
    "as_finished",
    "explain",
    "find_sources",
    "name_targets",
    "run_jobs",
]
