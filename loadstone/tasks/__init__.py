"""Run tasks in this process, on worker processes or on a user's executor, behind one interface."""

from loadstone.tasks.runner import Runner

__all__ = ["Runner"]
