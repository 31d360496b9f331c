"""Counts of work that was begun and never ended."""

import uuid

from ray.experimental import internal_kv


class SharedAttempts:
    """Kept in the cluster's key-value store, which outlives a node and needs no process of its own."""

    def __init__(self) -> None:
        self._namespace = f"ray-ser-{uuid.uuid4().hex}"

    def begin(self, key: str) -> int:
        earlier = int(internal_kv._internal_kv_get(key, namespace=self._namespace) or 0)
        internal_kv._internal_kv_put(key, str(earlier + 1), namespace=self._namespace)
        return earlier

    def end(self, key: str) -> None:
        internal_kv._internal_kv_del(key, namespace=self._namespace)
