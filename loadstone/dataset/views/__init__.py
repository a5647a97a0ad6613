"""Where a dataset's rows lie, and how they are read."""
