"""Trino on loopback, and an application on Debian's Spring, each as a Jvm."""

import contextlib
from pathlib import Path

import pairs
import pytest
import trino
from harness import Jvm

SPRING_JARS = [Path(f"/usr/share/java/{name}.jar") for name in (
    "spring3-core", "spring3-beans", "spring3-context", "spring3-expression", "commons-logging",
    "caffeine", "guava")]
# A server starts in about half the time without the optimising compiler.
QUICK_START = ["-XX:TieredStopAtLevel=1"]


def spring(quotes, profiles):
    """See fixtures/libraries/Beans.java."""
    if not all(jar.exists() for jar in SPRING_JARS):
        pytest.skip("Debian's Spring, Caffeine or Guava is not installed")
    return Jvm(pairs.named("G1-21"), "Beans", quotes, profiles, heap="512m", jars=SPRING_JARS)


@contextlib.contextmanager
def running_trino():
    """Gives its Jvm, and the trino.Server that takes SQL."""
    if not trino.is_installed():
        pytest.skip("Trino is not installed")
    with trino.configured() as server, Jvm(
            pairs.named(f"G1-{trino.JDK}"), "Coordinator", heap="2g", jars=[trino.JARS],
            flags=[*server.flags, *QUICK_START]) as jvm:
        yield jvm, server
