"""Checks what `lull events` has recorded."""

PHASES = ["mark_start", "mark_end", "relocate_start", "relocate_end"]


def assert_ordered_and_paired(events):
    """Each manager's begins and ends alternate, in time."""
    for name in {event["name"] for event in events if "name" in event}:
        own = [event for event in events if event.get("name") == name]
        assert [event["event"] for event in own] == ["gc_begin", "gc_end"] * (len(own) // 2), name
        times = [event["time_ns"] for event in own]
        assert times == sorted(times)
