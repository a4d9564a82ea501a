"""Trino's two large owners come first, with the sizes that jcmd's histograms give them."""

import types

import pytest
import trino
from owners import Findings, about, freed_by
from servers import running_trino

TEXT_POOL = "io.trino.tpch.TextPool.textPool"
TABLES = "io.trino.plugin.memory.MemoryPagesStore.tables"


@pytest.fixture(scope="module")
def server():
    with running_trino() as (jvm, node):
        arrays_before = jvm.histogram()["[B"].bytes
        node.wait_for_node()
        text_pool_bytes = jvm.histogram()["[B"].bytes - arrays_before
        node.execute(trino.LARGE_TABLE)
        jvm.histogram()
        findings = Findings(jvm)

        def drop_table():
            node.execute("drop table memory.default.orders")
            # The store lets go of a dropped table when a later one is made.
            node.execute("create table memory.default.later as select 1 one")

        return types.SimpleNamespace(findings=findings, text_pool_bytes=text_pool_bytes,
                                     table_bytes=freed_by(jvm, drop_table))


def test_the_text_pool_and_the_table_come_first(server):
    assert server.findings.leaders(2) == [[TEXT_POOL], [TABLES]]
    pool, tables = server.findings.owners[:2]
    assert pool["retained_bytes"] == about(server.text_pool_bytes)
    assert tables["retained_bytes"] == about(server.table_bytes)
    assert (pool["instances"], tables["instances"]) == (1, 1)
    server.findings.assert_no_plumbing()


def test_their_paths_do_not_lead_through_jmx(server):
    pool, tables = server.findings.owners[:2]
    assert pool["path"][0] == "static io.trino.tpch.TextPool.DEFAULT_TEXT_POOL"
    assert not [frame for frame in tables["path"] if ".management." in frame or ".jmx" in frame]


def test_no_loader_is_called_dead(server):
    """Each plugin has a loader, and they define many of the same library classes."""
    assert server.findings.dead_loaders == []


def test_the_first_screen(server):
    server.findings.assert_screen_has("TextPool.textPool", "MemoryPagesStore.tables")
