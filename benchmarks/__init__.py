"""Loadstone beside its rivals, in one run. Each module in `suites` yields the cases of one topic."""
