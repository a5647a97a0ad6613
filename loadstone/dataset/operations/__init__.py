"""The work behind the verbs. It is done on views, so that datasets and streams share it."""
