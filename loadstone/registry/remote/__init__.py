"""The registries in LOADSTONE_PATH that are URLs. Their specs are copied into the cache, and read from there."""
