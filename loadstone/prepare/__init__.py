"""Run a Plan: into the cache, or as a stream of batches."""
