"""The heaps that the bench measures on. Each is held by Workload.java."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Optional

import jdks
import trino
from programs import JavaProgram, running

SOURCE = Path(__file__).with_name("Workload.java")
DEBIAN_JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")  # whose jhsdb works
TOMCAT = Path("/usr/share/tomcat10")
TOMCAT_BASE = Path(__file__).parents[2] / "tests/jvm/fixtures/tomcat"
HEAP_BYTES_PER_OBJECT = 80
SHAPES = ["trino", "tomcat", "small", "shuffled", "maps", "arrays", "classes"]


@contextlib.contextmanager
def _trino(collector: str) -> Iterator[JavaProgram]:
    if not trino.is_installed() or trino.JDK not in jdks.find():
        raise SystemExit(f"this heap needs Trino and JDK {trino.JDK}: see docs/development.md")
    with trino.configured() as server:
        flags = [f"-XX:+Use{collector}GC", "-Xms2g", "-Xmx2g", *server.flags]
        with running(SOURCE, flags, ["trino", "0"], jdks.find()[trino.JDK], [trino.JARS]) as jvm:
            server.wait_for_node()
            server.execute(trino.LARGE_TABLE)
            jvm.ask("collect")
            yield jvm


@contextlib.contextmanager
def workload(shape: str, collector: str, objects: int,
             home: Optional[Path] = None) -> Iterator[JavaProgram]:
    if shape == "trino":
        with _trino(collector) as jvm:
            yield jvm
        return
    heap_mb = 1024 if shape in ("classes", "tomcat") else 64 + (
        objects * (HEAP_BYTES_PER_OBJECT if objects < 200e6 else 36) >> 20)
    flags = [f"-XX:+Use{collector}GC", f"-Xms{heap_mb}m", f"-Xmx{heap_mb}m"]
    with tempfile.TemporaryDirectory(prefix="lull-") as base:
        if shape == "tomcat":
            shutil.copytree(TOMCAT_BASE, base, dirs_exist_ok=True)
            flags += [f"-Dcatalina.home={TOMCAT}", f"-Dcatalina.base={base}",
                      "-Djava.util.logging.config.file=/dev/null"]
        with running(SOURCE, flags, [shape, str(objects)], home,
                     [TOMCAT / "bin/bootstrap.jar", TOMCAT / "bin/tomcat-juli.jar"]) as jvm:
            yield jvm
