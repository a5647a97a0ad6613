"""Datasets as files and frames for other programs."""
