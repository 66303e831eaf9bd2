"""Where the batch records were before they moved to the store."""

from uncensorbench.store.batches import BatchRecords

__all__ = ["BatchRecords"]
