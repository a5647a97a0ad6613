"""Nearest neighbours among a dataset's rows, through FAISS."""
