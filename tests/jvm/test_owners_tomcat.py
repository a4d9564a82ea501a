"""In Tomcat, `--live` finds the sessions, and the loaders that reloads have left behind."""

import types

import pairs
import pytest
from console import first_screen
from dumps import read
from harness import capture
from owners import Findings, about, added_by, changed_owners, freed_by, save
from servers import QUICK_START
from tomcat import Tomcat

VISITORS = 15_000
RELOADS = 5
SESSIONS = "org.apache.catalina.session.ManagerBase.sessions"
LOADER = "org.apache.catalina.loader.ParallelWebappClassLoader"
# What holds each leak, as a frame and on the screen. Tomcat's fields hold only the loader in use.
HOLDERS = {
    "hook": ("static java.lang.ApplicationShutdownHooks.hooks", "ApplicationShutdownHooks.hooks"),
    "executor": ("thread pool-*-thread-1", "pool-*-thread-1"),
    "thread-local": ("thread-local store.Store.VISITOR", "thread-local Store.VISITOR"),
}


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tomcat")
    with Tomcat(pairs.ANY, store=True, flags=QUICK_START) as tomcat:
        tomcat.shop(VISITORS)
        tomcat.jcmd("GC.heap_dump", folder / "jcmd.hprof")
        findings = Findings(tomcat)
        idle = save(tomcat, folder / "before.lull"), save(tomcat, folder / "after.lull")
        return types.SimpleNamespace(
            findings=findings, idle=idle, dump=folder / "jcmd.hprof",
            waste=capture(tomcat, "--by", "waste")["waste"],
            waste_screen=first_screen(tomcat.pid, "--by", "waste"),
            session_bytes=freed_by(tomcat, lambda: tomcat.ask("expire /store")))


def test_the_sessions_come_first(busy):
    assert busy.findings.leaders(1) == [[SESSIONS]]
    sessions = busy.findings.owners[0]
    assert sessions["retained_bytes"] == about(busy.session_bytes)
    assert sessions["entries"] == VISITORS
    assert sessions["entry_class"] == "org.apache.catalina.session.StandardSession"
    assert busy.findings.dead_loaders == []
    busy.findings.assert_no_plumbing()


def test_the_first_screen_counts_the_sessions(busy):
    busy.findings.assert_screen_has("ManagerBase.sessions", "15,000 StandardSession")


def test_the_waste_is_in_three_fields_of_a_carts_lines(busy):
    assert {(waste["field"], waste["kind"]) for waste in busy.waste[:3]} == {
        ("store.Store$Line.currency", "duplicate_strings"),
        ("store.Store$Line.title", "duplicate_strings"),
        ("store.Store$Line.options", "empty_collections")}
    assert "store.Store$Line.id" not in [waste["field"] for waste in busy.waste]
    assert "Store$Line.options: 180,000 empty HashMap leave it null" in busy.waste_screen


def test_visualvm_gives_the_sessions_the_same_size(busy):
    read("open", busy.dump)
    [sessions] = [owner for owner in busy.findings.owners if owner["fields"] == [SESSIONS]]
    assert sessions["retained_bytes"] == pytest.approx(read("retained", SESSIONS), rel=0.001)


def test_idle_it_does_not_differ_from_itself(busy):
    assert changed_owners(*busy.idle) == {}


@pytest.fixture(scope="module", params=HOLDERS)
def reloaded(request):
    leak = request.param
    with Tomcat(pairs.ANY, store=True, flags=QUICK_START) as tomcat:
        def reload():
            for _ in range(RELOADS):
                tomcat.reload()
                tomcat.leak(leak)

        tomcat.leak(leak)
        leaked_bytes = added_by(tomcat, reload)
        return types.SimpleNamespace(leak=leak, bytes=leaked_bytes, findings=Findings(tomcat))


def test_reloads_leave_dead_loaders(reloaded):
    [dead] = reloaded.findings.dead_loaders
    # The root application has a loader of this class too, which is no copy of the store's.
    assert (dead["name"], dead["count"], dead["copies"]) == (LOADER, RELOADS, RELOADS + 1)
    assert dead["retained_bytes"] == about(reloaded.bytes)
    assert reloaded.findings.owners[0]["retained_bytes"] == about(reloaded.bytes)
    if reloaded.leak != "hook":
        reloaded.findings.assert_no_plumbing()


def test_their_holder_is_named(reloaded):
    holder, shown = HOLDERS[reloaded.leak]
    [dead] = reloaded.findings.dead_loaders
    assert holder in dead["path"] and dead["kept_by"] in dead["path"]
    assert not [frame for frame in dead["path"] if "org.apache.catalina" in frame]
    reloaded.findings.assert_screen_has("5 of 6 ParallelWebappClassLoader")
    reloaded.findings.assert_screen_has(shown)


def test_what_all_loaders_of_their_class_retain(reloaded):
    # The hook of the copy in use holds its pictures too, so its loader does not retain them.
    copies = RELOADS + (reloaded.leak != "hook")
    [loaders] = [row for row in reloaded.findings.document["loaders"] if row["name"] == LOADER]
    assert loaders["retained_bytes"] == about(reloaded.bytes * copies / RELOADS)
