"""Rows as HTML, for notebooks and for the viewer. It is built as a tree of elements, so that data stays text."""
