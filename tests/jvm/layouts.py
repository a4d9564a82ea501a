"""The Idle fixture's own classes, and the flags that give a JVM each object layout."""

OWN = {"Idle$Empty", "Idle$Small", "Idle$Derived", "Idle$Wide", "[LIdle$Element;",
       "[[LIdle$Element;", "[F", "[D"}
HEAP_BASE = 64 << 30
FLAGS = {
    "base": f"-XX:HeapBaseMinAddress={HEAP_BASE}",
    "align16": "-XX:ObjectAlignmentInBytes=16",
    "align64": "-XX:ObjectAlignmentInBytes=64",
    "align256": "-XX:ObjectAlignmentInBytes=256",
    "c2": "-XX:TieredStopAtLevel=4",  # it prefetches, for which a TLAB keeps more in reserve
    "compact": "-XX:+UseCompactObjectHeaders",
    "wide-oops": "-XX:-UseCompressedOops",
    "wide-classes": "-XX:-UseCompressedClassPointers",
    "no-tlab": "-XX:-UseTLAB",
    "no-cds": "-Xshare:off",
}


def roomy_flags(pair):
    """Nothing sets off a collection, and regions are small enough for humongous objects."""
    if pair.collector == "Shenandoah":
        return ["-Xms2g", "-XX:ShenandoahLearningSteps=0"]
    return ["-Xms256m", "-Xmn128m", "-XX:G1HeapRegionSize=1m"]
