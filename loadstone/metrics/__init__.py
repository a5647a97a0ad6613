"""Metrics for any training loop, in one process or under torch.distributed."""

from loadstone.metrics.base import Metric
from loadstone.metrics.catalog import list_metrics, load_metric
from loadstone.metrics.combined import combine
from loadstone.metrics.epoch import EpochMetric

__all__ = ["EpochMetric", "Metric", "combine", "list_metrics", "load_metric"]
