"""Data repositories on the Hugging Face Hub. Its client lists them, and their files are fetched as any others are."""
