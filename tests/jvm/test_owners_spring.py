"""In a Spring application, each cache is one owner, and a diff shows the one that grew."""

import types

import pytest
from owners import Findings, about, changed_owners, freed_by, save
from servers import spring

QUOTES, PROFILES = 120_000, 60_000
FIELDS = {"quotes": "Beans$PricingService.quotes", "profiles": "Beans$ProfileService.profiles"}


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spring")
    with spring(QUOTES, PROFILES) as jvm:
        live_bytes = jvm.live_bytes()
        findings = Findings(jvm)
        idle = save(jvm, folder / "before.lull"), save(jvm, folder / "after.lull")
        sizes = {name: freed_by(jvm, lambda: jvm.ask(f"drop {name}")) for name in FIELDS}
    return types.SimpleNamespace(findings=findings, idle=idle, sizes=sizes, live_bytes=live_bytes)


def test_the_two_caches_come_first(application):
    findings = application.findings
    assert findings.leaders(2) == [[FIELDS["quotes"]], [FIELDS["profiles"]]]
    quotes, profiles = findings.owners[:2]
    assert quotes["retained_bytes"] == about(application.sizes["quotes"])
    assert profiles["retained_bytes"] == about(application.sizes["profiles"])
    findings.assert_no_plumbing()


def test_their_entries_are_what_the_application_put_in(application):
    assert [(owner["entries"], owner["entry_class"]) for owner in application.findings.owners[:2]
            ] == [(QUOTES, "Beans$Quote"), (PROFILES, "Beans$Profile")]


def test_the_first_screen(application):
    application.findings.assert_screen_has("PricingService.quotes", "120,000",
                                           "ProfileService.profiles", "60,000")


def test_idle_it_does_not_differ_from_itself(application):
    assert changed_owners(*application.idle) == {}


def test_another_run_differs_only_in_the_cache_that_is_larger(application, tmp_path):
    # Large enough to overtake the other cache.
    with spring(QUOTES, 2 * PROFILES) as jvm:
        growth = jvm.live_bytes() - application.live_bytes
        larger = save(jvm, tmp_path / "larger.lull")
    assert changed_owners(application.idle[0], larger) == {FIELDS["profiles"]: about(growth)}
