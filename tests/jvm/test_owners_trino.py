"""Trino's two large owners come first, with the sizes that jcmd's histograms give them."""

import types

import pytest
import trino
from owners import Findings, about, changed_owners, freed_by, save
from servers import running_trino

TEXT_POOL = "io.trino.tpch.TextPool.textPool"
TABLES = "io.trino.plugin.memory.MemoryPagesStore.tables"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trino")
    with running_trino() as (jvm, execute):
        arrays_before = jvm.histogram()["[B"].bytes
        execute(trino.SMALL_TABLE)
        text_pool_bytes = jvm.histogram()["[B"].bytes - arrays_before
        execute(trino.LARGE_TABLE)
        jvm.histogram()
        findings = Findings(jvm)
        idle = save(jvm, folder / "before.lull"), save(jvm, folder / "after.lull")

        def drop_table():
            execute("drop table memory.default.orders")
            # The store lets go of a dropped table when a later one is made.
            execute("create table memory.default.later as select 1 one")

        return types.SimpleNamespace(findings=findings, idle=idle, text_pool_bytes=text_pool_bytes,
                                     table_bytes=freed_by(jvm, drop_table))


def test_the_text_pool_and_the_table_come_first(server):
    assert server.findings.leaders(2) == [[TEXT_POOL], [TABLES]]
    pool, tables = server.findings.owners[:2]
    assert pool["retained_bytes"] == about(server.text_pool_bytes)
    assert tables["retained_bytes"] == about(server.table_bytes)
    assert (pool["instances"], tables["instances"]) == (1, 1)
    server.findings.assert_no_plumbing()


def test_no_loader_is_called_dead(server):
    """Each plugin has a loader, and they define many of the same library classes."""
    assert server.findings.dead_loaders == []


def test_the_first_screen(server):
    server.findings.assert_screen_has("TextPool.textPool", "MemoryPagesStore.tables")


def test_idle_it_does_not_differ_from_itself(server):
    assert changed_owners(*server.idle) == {}
