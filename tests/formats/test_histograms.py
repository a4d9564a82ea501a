"""Class histograms, as they come out of logs, mails and terminals."""

import gzip
import json
import re
import textwrap

import pytest
from harness import lull

LONG = "com.example.shop.checkout.internal.AbstractShoppingCartLineItemFactory$Builder"
CLASSES = [("[B", 3000, 720000), ("java.util.concurrent.ConcurrentHashMap$Node", 900, 28800),
           ("Shop$Order", 500, 16000), (LONG, 20, 480),
           ("Shop$$Lambda/0x00007f0001000a00", 10, 160), ("Caf\u00e9\U0001f600", 1, 16)]


def histogram(classes=CLASSES, modules=True):
    rows = [f"{rank:4}: {count:13} {size:14}  {name}"
            + " (java.base@21.0.10)" * (modules and name.startswith(("[", "java")))
            for rank, (name, count, size) in enumerate(classes, 1)]
    return "\n".join([
        " num     #instances         #bytes  class name" + " (module)" * modules, "-" * 55, *rows,
        f"Total {sum(row[1] for row in classes):13} {sum(row[2] for row in classes):14}\n"])


PLAIN = "4242:\n" + histogram()


def prefixed(prefix, text=PLAIN):
    return "".join(prefix.format(number) + line
                   for number, line in enumerate(text.splitlines(keepends=True), 7))


def folded(width, text=PLAIN):
    """As by a terminal."""
    return re.sub(f"(.{{{width}}})(?=.)", "\\1\n", text)


def wrapped(width, text=PLAIN):
    """As by a mail program."""
    return "".join(textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) + "\n"
                   for line in text.splitlines())


def without_ranks(text=PLAIN):
    return re.sub(r"(?m)^ +\d+:", "", text)


def report(tmp_path, content, *options, command="report"):
    (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
    return lull(command, "file", "--format", "json", *options, cwd=tmp_path)


def classes_of(result):
    return [tuple(row.values()) for row in json.loads(result.stdout)["classes"]]


KUBECTL = "2030-01-02T03:04:05.{:09}Z "
FORMS = {
    "plain": PLAIN,
    "jdk 8": histogram(modules=False),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "unended": PLAIN.rstrip(),
    "bom": "\ufeff" + PLAIN,
    "title": "[prod] Heap of shop\n12:30:01 1 8 up\n$ jcmd 4242 GC.class_histogram\n\n"
             + PLAIN + "$ \nsent 2 16 packets\n",
    "tabs": PLAIN.replace("  ", "\t").replace("\n", " \n\n"),
    "resorted": "".join(PLAIN.splitlines(keepends=True)[i] for i in (5, 3, 4, 8, 7, 6, 9)),
    "gzip": gzip.compress(PLAIN.encode()),
    "unified logging": prefixed("[3.{:03}s][trace][gc,classhisto      ] GC(0) ", histogram()),
    "kubectl": prefixed(KUBECTL),
    "compose": prefixed("\x1b[36mapp-1  |\x1b[0m "),
    "syslog": prefixed("Jan  2 03:04:{:02} host java[4242]: "),
    "jdk 8 log": "{Heap before GC invocations=0 (full 0):\n"
                 + prefixed("2030-01-02T03:04:05.678+0000: 7.{:03}: "),
    "braces": prefixed("{{app}} "),
    "mail quote": prefixed("> > "),
    "other lines between": PLAIN.replace("\n", "\nINFO 12: sent 2 16 packets\n"),
    **{f"folded at {width}": folded(width) for width in (40, 41, 42, 43, 72, 79, 80, 81)},
    **{f"jdk 8 folded at {width}": folded(width, histogram(modules=False)) for width in (46, 80)},
    **{f"kubectl folded at {width}": folded(width, prefixed(KUBECTL)) for width in (47, 65, 80)},
    "wrapped": wrapped(72),
    "wrapped and quoted": prefixed("> ", wrapped(72)),
    "folded and quoted": prefixed("> ", folded(80)),
    "no ranks": without_ranks(),
    "no ranks, prefixed": prefixed("Jan  2 03:04:{:02} host java[4242]: ", without_ranks()),
    "no ranks, no heading": without_ranks(PLAIN[PLAIN.index("   1:"):]),
    "no-break spaces": PLAIN.replace(" ", "\u00a0"),
    "utf-16": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
}


@pytest.mark.parametrize("form", FORMS)
def test_histograms_as_people_save_them(tmp_path, form):
    result = report(tmp_path, FORMS[form])
    assert (result.returncode, result.stderr, classes_of(result)) == (0, "", CLASSES)


@pytest.mark.parametrize("content, classes, words", [
    (PLAIN[:PLAIN.index("Total")], CLASSES, "no Total line"),
    (PLAIN[:PLAIN.index("\nTotal")], CLASSES, "its last row may be cut"),
    (PLAIN[:PLAIN.index("16000") + 3], CLASSES[:2], "no Total line"),
    (re.sub(".*Lambda.*\n", "", PLAIN), CLASSES[:4] + CLASSES[5:], "some are missing"),
], ids=["head", "unended", "mid-number", "grep"])
def test_part_of_a_histogram_is_incomplete(tmp_path, content, classes, words):
    result = report(tmp_path, content)
    assert (result.returncode, classes_of(result)) == (3, classes)
    assert words in result.stderr


@pytest.mark.parametrize("content, cause", [
    ("".join(2 * line for line in PLAIN.splitlines(keepends=True)), "line 10 .* repeats a row"),
    (PLAIN.replace("16000", "16,000"), "line 6 .* not a whole row"),
    (re.sub(r"(Total +\d+ +)\d+", r"\g<1>8", PLAIN), "more than its Total"),
    ("Dear team,\n", "no row of a class histogram"),
], ids=["two mixed", "broken row", "wrong total", "prose"])
def test_what_is_ambiguous_is_refused(tmp_path, content, cause):
    result = report(tmp_path, content)
    assert result.returncode == 1 and re.search(cause, result.stderr)


def test_fillers_of_every_jdk_are_left_out(tmp_path):
    fillers = [(name, 1, 800) for name in (
        "Ljava.internal.vm.FillerArray;", "Ljdk.internal.vm.FillerArray;",
        "[Ljdk.internal.vm.FillerElement;", "jdk.internal.vm.FillerObject")]
    result = report(tmp_path, histogram(CLASSES + fillers))
    assert classes_of(result) == CLASSES
    assert json.loads(result.stdout)["heap"]["filler_bytes"] == 3200


ORDERS = [100, 300, 700]
LOG = "".join(f"GC({number}) Pause Full\n" + histogram([("Shop$Order", count, 32 * count)])
              for number, count in enumerate(ORDERS))


def test_a_log_with_several_gives_the_last_and_says_so(tmp_path):
    result = report(tmp_path, LOG)
    assert classes_of(result) == [("Shop$Order", 700, 22400)]
    assert result.returncode == 0 and "the last of 3 histograms" in result.stderr
    for number, count in enumerate(ORDERS, 1):
        result = report(tmp_path, LOG, "--histogram", number)
        assert (classes_of(result)[0][1], result.stderr) == (count, "")
    result = report(tmp_path, LOG, "--histogram", 4)
    assert result.returncode == 1 and "at most 3" in result.stderr


def test_a_log_is_compared_with_itself(tmp_path):
    def growth(*options):
        document = json.loads(report(tmp_path, LOG, *options, command="diff").stdout)
        return document["growth"]["instances"], document["after"]["file"]

    assert growth() == (600, "file (histogram 3 of 3)")
    assert growth("--histogram", "1,2") == (200, "file (histogram 2 of 3)")
    assert json.loads(lull("diff", "-", "--json", input=LOG).stdout)["growth"]["instances"] == 600
    result = report(tmp_path, PLAIN, command="diff")
    assert result.returncode == 2 and "two files" in result.stderr


def test_dockers_json_log_is_refused_with_its_cure(tmp_path):
    log = "".join(json.dumps({"log": line, "stream": "stdout"}, separators=",:") + "\n"
                  for line in PLAIN.splitlines(keepends=True))
    result = report(tmp_path, log)
    assert result.returncode == 1 and "jq -j .log" in result.stderr
