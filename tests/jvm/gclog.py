"""Reads the collections out of a JVM's own log: -Xlog:gc, or -Xloggc on JDK 8."""

import collections
import re

Collection = collections.namedtuple("Collection", "kind end_s line")

# The first match wins. A "cycle" is a concurrent collection of the whole heap.
KINDS = {
    "mixed": r"Pause Young \(Mixed\)|\[GC pause .*\(mixed\)",
    "full": r"Pause Full|\[Full GC",
    "remark": r"Pause Remark|\[GC remark|CMS Final Remark",
    "cleanup": r"Pause Cleanup|\[GC cleanup",
    "initial-mark": r"Pause Initial Mark|CMS Initial Mark",
    "young": r"Pause Young|\[GC pause|\[GC \(|Minor Collection|Pause Init Mark \(Young\)",
    "cycle": r"(Garbage|Major) Collection|Pause Init Mark",
}
# On JDK 8 G1's marking thread writes these at any time, also into the middle of a pause's line.
CONCURRENT_MESSAGE = r"(\d+\.\d+: )?\[GC concurrent-[^]]*\]\n"


def parse(text):
    """The collections that have ended, in that order."""
    found = []
    text = re.sub(CONCURRENT_MESSAGE, "", text)
    for line in text[:text.rfind("\n") + 1].splitlines():
        # Only the line that ends a collection has its duration, or the heap's new size.
        stamp = re.match(r"\[(\d+)ns\]\[gc *\] .*(?:\dms|->.*)$|(\d+\.\d+): .* secs\]$", line)
        kind = next((kind for kind, pattern in KINDS.items() if re.search(pattern, line)), None)
        if stamp and kind:
            end_s = int(stamp[1]) / 1e9 if stamp[1] else float(stamp[2])
            found.append(Collection(kind, end_s, line))
    return found


def zgc_cycles(text):
    """Generational ZGC's cycles that have begun, in that order, and whether each has ended."""
    lines = re.findall(r"(GC\(\d+\) M..or Collection \(.*?\))( \d+M.*)?$", text, re.MULTILINE)
    return {cycle: bool(sizes) for cycle, sizes in lines}
