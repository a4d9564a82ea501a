"""Makes the Moving fixture's objects move, and checks what a capture has of them."""

from harness import counts

OLD_CHUNKS = 1200  # about 60 MB
SLOW_NS_PER_BYTE = 3


def restless_flags(pair):
    """A young collection every 20 to 30 ms under the fixture's churn, and an eager old one."""
    small_young = ["-Xms256m", "-Xmn6m", "-XX:MaxTenuringThreshold=3"]
    if pair.collector == "G1":
        return small_young + [
            "-XX:InitiatingHeapOccupancyPercent=1", "-XX:G1HeapWastePercent=0",
            "-XX:G1MixedGCCountTarget=2", *(["-XX:-G1UseAdaptiveIHOP"] if pair.jdk > 8 else [])]
    if pair.collector == "ZGC" and pair.generational:
        return ["-XX:ZCollectionIntervalMinor=0.02", "-XX:ZTenuringThreshold=3"]
    if pair.collector == "ZGC":
        return [f"-XX:ZCollectionInterval={0.3 if pair.jdk > 11 else 1}"]
    if pair.collector == "Shenandoah":
        interval = "YoungGCInterval=20" if pair.generational else "GCInterval=300"
        return [f"-XX:ShenandoahGuaranteed{interval}", "-XX:ShenandoahImmediateThreshold=100"]
    return small_young + ["-XX:MarkSweepAlwaysCompactCount=1", "-XX:-UseAdaptiveSizePolicy"]


def addresses(jvm):
    """Where one known object of each chunk is, as the JVM itself sees it."""
    def uncoloured(pointer):
        if jvm.pair.collector != "ZGC":
            return pointer
        if jvm.pair.generational:  # the address starts above the one bit set among 12 to 15
            return pointer >> (pointer & 0xf000).bit_length()
        return pointer & ((1 << 42) - 1)
    return [uncoloured(int(word)) for word in jvm.ask("where").split()]


def assert_known(jvm, document, known, lost_copies=False):
    counted = counts(document)
    # Single-generation ZGC can leave the copy that lost a relocation race among new objects.
    lossy = lost_copies or jvm.pair.collector == "ZGC" and not jvm.pair.generational
    assert known <= counted["Moving$Known"].instances <= known + lossy * (known // 10_000)
    assert known // 1024 <= counted["[LMoving$Cell;"].instances <= known // 1024 + lossy
