"""Loadstone: from a YAML spec to verified, versioned, memory-mapped rows."""
