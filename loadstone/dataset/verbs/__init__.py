"""The verbs of a Dataset, by family. These modules only declare and document them: the work is imported on use."""
