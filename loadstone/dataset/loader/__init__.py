"""`Dataset.loader`: batches of tensors for training, in an order that all ranks share and that can be resumed."""

from loadstone.dataset.loader.batches import Batch
from loadstone.dataset.loader.loader import Loader

__all__ = ["Batch", "Loader"]
