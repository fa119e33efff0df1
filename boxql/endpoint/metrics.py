"""What /metrics reports to Prometheus."""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from boxql.endpoint.backend import Backend

BUCKETS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


class Metrics(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._registry = registry = CollectorRegistry()
        responses = Counter("boxql_responses", "Responses, by status code.", ["status"], registry=registry)
        self.responses = cache(responses.labels)
        hits = Counter("boxql_cache_hits", "Queries answered from the cache, by tier.", ["tier"], registry=registry)
        self.memory_hits, self.redis_hits = hits.labels("memory"), hits.labels("redis")
        self.query_seconds = Histogram(
            "boxql_query_seconds", "Time to the first byte of a computed result.", buckets=BUCKETS, registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        status = self._backend.status()
        model = status["model"]
        gauges = [
            ("triples", "Triples in the store.", status["triples"]),
            ("model_ready", "1 if a model serves.", model["state"] == "ready"),
            ("model_training", "1 while a model is trained.", model["training"] is not None),
            ("model_changes_behind", "Changes that the model was not trained on.", model["changes_behind"]),
            ("cache_bytes", "Size of the in-process cache.", status["cache"]["bytes"]),
            ("redis_up", "1 if Redis is in use.", status["cache"]["redis"] == "up"),
        ]
        for name, meaning, value in gauges:
            yield GaugeMetricFamily(f"boxql_{name}", meaning, value)
        ready = GaugeMetricFamily("boxql_workers", "Worker processes that are ready.", labels=["role"])
        waiting = GaugeMetricFamily("boxql_waiting", "Requests that wait for a worker.", labels=["role"])
        replaced = CounterMetricFamily("boxql_workers_replaced", "Workers that were killed or died.", labels=["role"])
        for pool in self._backend.pools:
            ready.add_metric([pool.role], pool.ready)
            waiting.add_metric([pool.role], pool.waiting)
            replaced.add_metric([pool.role], pool.replaced)
        yield from (ready, waiting, replaced)
