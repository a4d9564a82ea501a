"""The owners on the HTML page, of one capture and of a diff."""

import pytest
import servers
from samples import (ATTRIBUTES, ODD_NAMES, SESSIONS, SHOP, TO_CONTEXT, owned, owner, output, save,
                     server, server_owners, traced)
from selenium.webdriver import Keys

MIB = 1 << 20


def lines(cell):
    return [line for line in cell.splitlines() if line]


def assert_owners_equal_their_graphs(page):
    if page["#more-owners"].is_displayed():
        page.click(page["#more-owners"])
    for link, (_, size, share) in zip(page.links("#owners"), page.rows("#owners"), strict=True):
        page.click(link)
        assert page.status().startswith(f"{link.text}: {lines(size)[0]}, {share}, ")
        assert page.is_in_sight("#flame-status") and page.is_in_sight("#flame")


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_opens_with_the_owners(page, captures, width):
    page.resize(width, 700)
    page.open(captures["server"][0])
    assert page.is_in_sight("#owners tbody tr:nth-child(2)")
    assert page["#flame-title"].text == "What retains the memory"
    rows = page.rows("#owners")
    assert len(rows) == 5
    headline, facts, path = lines(rows[1][0])
    assert headline == "ManagerBase.sessions 15,000 StandardSession, 4.5 KiB on average"
    assert "87% of it in StandardSession.attributes" in facts
    assert path.startswith("static Bootstrap.daemon > (")
    assert "clear both" in rows[2][0]
    assert lines(rows[4][1]) == ["2.0 KiB", "32.0 MiB native"]
    [(dead, size, _)] = page.rows("#dead-loaders")
    assert "9 of 10 ParallelWebappClassLoader" in dead and size == "18.0 MiB"
    assert "kept by Thread.contextClassLoader" in dead


@pytest.mark.parametrize("options", [(), ("--focus", "byte[]"), ("--by", "package")])
def test_each_owner_has_the_same_bytes_in_the_graph(page, captures, options):
    page.resize(1280, 600)
    page.open(captures["server"][0], *options)
    assert_owners_equal_their_graphs(page)
    assert len(page.rows("#owners")) == (4 if "--focus" in options else 8)


def test_the_tables_of_a_real_server_equal_their_graphs(page):
    with servers.spring(20000, 10000) as jvm:
        output("capture", jvm.pid, "--live", "-o", page.file)
    page.open()
    assert [link.text for link in page.links("#owners")[:2]] == [
        "Beans$PricingService.quotes", "Beans$ProfileService.profiles"]
    assert_owners_equal_their_graphs(page)
    for link, (name, size, *_) in zip(page.links("#classes")[:8], page.rows("#classes")):
        page.click(link)
        for view in "Holder", "Owner":
            page.press(view)
            assert page.status().startswith(f"{name}: {size}, ")
            page["#search"].send_keys(r"^\(unknown\)$")
            assert page["#matches"].text == "No match"
            page["#search"].clear()


def test_small_owners_wait_behind_a_button_and_large_dead_loaders_come_first(page, tmp_path):
    document = owned(owner("A.large", ["A.large"], [(["byte[]"], 1, 200 * MIB)]),
                     owner("A.small", ["A.small"], [(["byte[]"], 1, MIB)]))
    document["dead_loaders"] = [dict(name="Loader", count=2, copies=3, retained_bytes=200 * MIB,
                                     kept_by="A.large", path=["A.large"])]
    page.open(save(tmp_path / "loaders.json", document))
    assert len(page.rows("#owners")) == 1 and page["#more-owners"].text == "Show all 2"
    assert page["#dead-loaders"].location["y"] < page["#owners"].location["y"]


def test_an_owner_is_selected_by_keyboard_and_shows_its_whole_path(page, captures):
    page.open(captures["server"][0])
    page.links("#owners")[1].send_keys(Keys.ENTER)
    assert page["#flame-remark"].text.count(" > ") == len(TO_CONTEXT) + 1
    page.keys(Keys.DOWN)
    assert page.status().startswith(f"{SESSIONS}: 65.8 MiB")
    page.keys(Keys.DOWN)
    assert page.status().startswith(f"{ATTRIBUTES}: 57.2 MiB")
    page.keys(Keys.ENTER, Keys.ESCAPE)
    assert page.status().startswith("ManagerBase.sessions: ")
    page.keys(Keys.ESCAPE)
    assert page.status().startswith("all: ")


def test_an_owner_does_not_count_the_owner_within_it(page, tmp_path):
    document = owned(owner("static A.OUTER", ["static A.OUTER"], [(["byte[]"], 1, MIB)]),
                     owner("B.inner", ["static A.OUTER", "B.inner"], [(["byte[]"], 1, 99 * MIB)]))
    page.open(save(tmp_path / "nested.json", document))
    assert page.tip(0.5, 1).startswith("B.inner\n99.0 MiB")
    page.click(page.links("#owners")[1])
    assert page.status() == "static A.OUTER: 1.0 MiB, 1.0%, 1 object"


def test_a_shared_frame_names_its_holders(page, captures):
    page.open(captures["server"][0])
    page["#search"].send_keys("(shared) com.example.Order", Keys.ENTER)
    assert page.status().endswith("held by Audit.recent and static Orders.BY_ID")


def test_a_chain_is_folded_until_a_zoom_or_a_search_needs_its_steps(page, tmp_path):
    chain = ["static A.ROOT", "B.b", "C.c", "D.cache"]
    document = owned(owner("D.cache", chain, [(["E.e", "byte[]"], 1, 99 * MIB)]),
                     owner(None, chain[:2], [(["Aside"], 1, MIB)]))
    page.open(save(tmp_path / "chain.json", document))
    assert page.tip(0.5, 1).splitlines() == [
        "D.cache", "99.0 MiB, 99.0%, 1 object", "A click unfolds " + " > ".join(chain)]
    assert page.tip(0.5, 2).startswith("E.e\n")
    page.frame(0.5, 1).click().perform()
    assert [page.tip(0.5, depth).splitlines()[0] for depth in range(1, 5)] == chain
    page.keys(Keys.UP, Keys.UP, Keys.DOWN, Keys.RIGHT)
    assert page.status().startswith("Aside: 1.0 MiB")
    page.keys(Keys.ESCAPE, "/", "aside")
    assert page.tip(0.995, 3).startswith("Aside\n")


def test_a_class_is_followed_up_to_its_roots(page, captures):
    page.open(captures["server"][0])
    page.click(page.links("#classes")[0])
    assert page.status() == "byte[]: 398.8 MiB, 79.4%, 490,001 objects"
    page.keys(Keys.DOWN, Keys.RIGHT)
    assert page.status().startswith(f"{ATTRIBUTES}: 53.8 MiB")
    page.keys(Keys.DOWN)
    assert page.status().startswith(f"{SESSIONS}: 53.8 MiB")
    page.keys(*[Keys.DOWN] * 4)
    assert page.status().startswith(f"{TO_CONTEXT[0]}: 53.8 MiB")


def test_odd_names_of_owners_stay_text(page, tmp_path):
    def odd(name, size):
        document = owned(*(owner(each, [each], [([each], 1, size)], entries=1, entry_class=each,
                                 inner_field=each, inner_bytes=1) for each in ODD_NAMES))
        document["dead_loaders"] = [dict(name=each, count=1, copies=2, retained_bytes=1,
                                         kept_by=each, path=[each]) for each in ODD_NAMES]
        return save(tmp_path / name, document)

    before, after = odd("<img src=x>.json", MIB), odd("after.json", 2 * MIB)
    for show in lambda: page.open(after), lambda: page.compare(before, after):
        show()
        page.click(page["#more-owners"])
        assert sorted(link.text for link in page.links("#owners")) == sorted(ODD_NAMES.values())
        for link in page.links("#owners"):
            page.click(link)
            assert page.status().startswith(f"{link.text}: ")
        assert page.browser.execute_script(
            "return [document.scripts.length, document.images.length]") == [2, 0]


def test_a_diff_opens_with_the_owners_that_changed(page, tmp_path):
    before = owned(*server_owners(5000))
    pool, *others = server_owners()
    others[3]["below"] = [(["java.nio.DirectByteBuffer"], 32, 2048, 48 * MIB)]
    page.compare(save(tmp_path / "a.json", before), save(tmp_path / "b.json", owned(*others)))
    assert [(lines(row[0])[0], lines(row[1])) for row in page.rows("#owners")] == [
        ("TextPool.bytes had 1 byte[]", ["-300.0 MiB"]),
        ("ManagerBase.sessions 5,000, then 15,000 StandardSession", ["+43.9 MiB"]),
        ("static Frames.POOL 32 DirectByteBuffer, as before", ["0 B", "+16.0 MiB native"])]
    assert page.tip(0.5, 1) == "TextPool.bytes\n-300.0 MiB, from 300.0 MiB to 0 B, -1 object"
    assert page.tip(0.95, 1).startswith("ManagerBase.sessions\n+43.9 MiB")
    (red, _, blue), (later_red, _, later_blue) = page.color(0.5, 1), page.color(0.95, 1)
    assert blue > red and later_red > later_blue
    page.press("Size")
    assert page.tip(0.1, 1).startswith("ManagerBase.sessions\n")
    page.press("Change")
    page.click(page.links("#owners")[1])
    assert page.status() == \
        "ManagerBase.sessions: +43.9 MiB, from 21.9 MiB to 65.8 MiB, +210,000 objects"
    name, growth, _, earlier, later = page.rows("#classes")[0]
    page.click(page.links("#classes")[0])
    assert page.status().startswith(f"{name}: {growth}, from {earlier} to {later}, ")


def test_a_diff_does_not_draw_noise_as_change(page, captures, tmp_path):
    page.compare(captures["server"][0], save(tmp_path / "later.json", server(15001)))
    assert page["#owners-section"].text.startswith("No owner changed by ")
    assert page["#views [aria-pressed=true]"].text == "Size"


def test_a_diff_without_owners(page, captures, tmp_path):
    page.compare(captures["shop"][0], save(tmp_path / "less.json", traced(*SHOP[:-1])))
    assert page["#flame-title"].text == "What changed, by path"
    assert not page["#owners-section"].is_displayed()
    assert page.tip(0.5, 1).startswith("static Shop.LOG\n-50.0 MiB")
    assert page.rows("#classes") == [["Entry", "-50.0 MiB", "-7,000", "50.0 MiB", "0 B"]]
    page.compare(captures["real"][0], captures["server"][0])
    assert page["#flame-title"].text == "What changed, by package"
    assert "The scopes differ" in page["#quality"].text
