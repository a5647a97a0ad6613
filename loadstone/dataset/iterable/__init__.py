"""Streams of rows. An IterableDataset is a tree of `Stream`s, which hand each other Arrow tables."""
