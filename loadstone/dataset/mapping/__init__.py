"""`map` and `filter`. `apply` calls a function on some rows; `run` does so for a whole dataset, in tasks and cached."""
