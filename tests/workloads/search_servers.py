"""Solr and OpenSearch, from conda-forge. SOLR_ENV and OPENSEARCH_ENV name existing environments."""

import json
import os
import shutil
import sys

from harness import ROOT, output_of

sys.path.append(str(ROOT / "examples/solr"))
from cloud import WORDS, Cloud, await_server, book, call, free_port, installed

__all__ = ["Cloud", "OpenSearch"]


class OpenSearch:
    """One node, with the same launcher and the same work as a Cloud."""

    def __init__(self, folder, launch):
        prefix = installed("opensearch", "OPENSEARCH_ENV")
        self.port = free_port(1)
        # It writes its JVM's logs beside its programs, and does not run as root.
        home = folder / "opensearch"
        shutil.copytree(prefix / "libexec/opensearch", home)
        user = []
        if os.geteuid() == 0:
            output_of("chown", "-R", "nobody", folder)
            user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        settings = {
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": self.port + 1,
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        command = [*user, home / "bin/opensearch", *(f"-E{k}={v}" for k, v in settings.items())]
        variables = {
            "OPENSEARCH_JAVA_HOME": prefix / "lib/jvm",
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m",
            "OPENSEARCH_TMPDIR": folder,
        }
        await_server(launch(1, command, variables), self.port, "_cluster/health")

    def index(self, rng, count=50):
        books = [book(rng) for _ in range(count)]
        lines = (line for one in books for line in ({"index": {"_id": one["id"]}}, one))
        reply = call(self.port, "books/_bulk", "".join(f"{json.dumps(line)}\n" for line in lines))
        assert not reply["errors"]

    def search(self, rng):
        query = {
            "query": {"match": {"text_t": rng.choice(WORDS)}},
            "aggs": {"shelves": {"terms": {"field": "shelf_s.keyword"}}},
        }
        call(self.port, "books/_search", json.dumps(query))
