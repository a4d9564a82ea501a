#!/usr/bin/python3
"""Installs conda-forge's Trino for the tests and the benchmark, sets it up, and sends it SQL."""

import contextlib
import http.client
import json
import socket
import tempfile
import time
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import conda

PACKAGE, VERSION = "trino-server", "434"
JDK = 17
PREFIX = conda.CACHE / "trino" / VERSION
HOME = PREFIX / "opt/trino-server"
JARS = HOME / "lib/*"
PATIENCE_S = 90

# It fills 173 MiB.
LARGE_TABLE = "create table memory.default.orders as select * from tpch.sf1.orders"


@dataclass(frozen=True)
class Server:
    port: int
    flags: list[str]  # for the JVM that is to run io.trino.server.TrinoServer

    def _request(self, method: str, path: str, body: str = "") -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        with contextlib.closing(connection):
            connection.request(method, path, body, {"X-Trino-User": "lull"})
            return json.load(connection.getresponse())

    def execute(self, statement: str) -> list[Any]:
        """Returns its rows."""
        rows = []
        answer = self._request("POST", "/v1/statement", statement)
        while "nextUri" in answer:
            answer = self._request("GET", urllib.parse.urlsplit(answer["nextUri"]).path)
            rows += answer.get("data", [])
        if "error" in answer:
            raise RuntimeError(f"{statement}: {answer['error']['message']}")
        return rows

    def wait_for_node(self) -> None:
        """Its catalogs can be used once it has discovered itself, some seconds after its start.

        The first use of tpch makes a pool of text, of 300 MiB.
        """
        deadline = time.monotonic() + PATIENCE_S
        while True:
            try:
                self.execute("select count(comment) from tpch.tiny.orders")
                return
            except RuntimeError as error:
                if "nodes" not in str(error) or time.monotonic() > deadline:
                    raise
            time.sleep(0.5)


def is_installed() -> bool:
    return conda.is_installed(PACKAGE, VERSION, PREFIX)


def _write_settings(folder: Path, port: int) -> None:
    (folder / "plugin").mkdir()
    (folder / "catalog").mkdir()
    for name, settings in ("tpch", ""), ("memory", "memory.max-data-per-node=1GB\n"):
        (folder / "plugin" / name).symlink_to(HOME / "plugin" / name)
        (folder / f"catalog/{name}.properties").write_text(f"connector.name={name}\n{settings}")
    (folder / "log.properties").write_text("=OFF\nio.trino.server=ERROR\n")
    (folder / "config.properties").write_text("".join(f"{key}={value}\n" for key, value in {
        "coordinator": "true",
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://127.0.0.1:{port}",
        "plugin.dir": folder / "plugin",
        "catalog.config-dir": folder / "catalog",
        "log.levels-file": folder / "log.properties",
    }.items()))


@contextlib.contextmanager
def configured() -> Iterator[Server]:
    """The settings of one node on loopback, with the catalogs tpch and memory."""
    # Trino must be told its port. A socket that is bound but does not listen keeps others from
    # being given that port, and still lets Trino have it.
    with tempfile.TemporaryDirectory(prefix="lull-trino-") as folder, socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        _write_settings(Path(folder), port)
        yield Server(port, ["-Djdk.attach.allowAttachSelf=true",
                            f"-Dconfig={folder}/config.properties"])


def main() -> None:
    conda.install(PACKAGE, VERSION, PREFIX, "--no-deps")  # which would be another JDK
    print(f"Trino {VERSION}:",
          HOME if is_installed() else "missing, so its tests are skipped (see docs/development.md)")


if __name__ == "__main__":
    main()
