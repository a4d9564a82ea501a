"""Writes small HPROF dumps and ELF cores that no JVM here would write.

As a program, it puts seeds for the fuzzers into the folder that it is given.
"""

import platform
import struct
import sys
from pathlib import Path

OBJECT, CHAR, BYTE, INT = 2, 5, 8, 10
ITEMS = 12


class Dump:
    """Objects lie one after another, as a JVM with that layout has them."""

    def __init__(self, id_bytes=8, header=12, reference=4, version=2, has_addresses=True):
        self.id_bytes, self.header, self.reference = id_bytes, header, reference
        self.version, self.has_addresses = version, has_addresses
        self.next_id, self.texts, self.fields = 0x10000000, {}, {}
        self.top, self.heap = [], []

    def id(self, value):
        return value.to_bytes(self.id_bytes, "big")

    def allocate(self, size):
        address = self.next_id
        self.next_id += -(-size // 8) * 8 if self.has_addresses else 1
        return address

    def record(self, tag, body):
        self.top.append(struct.pack(">BII", tag, 0, len(body)) + body)

    def text(self, text):
        if text not in self.texts:
            self.texts[text] = len(self.texts) + 1
            self.record(1, self.id(self.texts[text]) + text.encode())
        return self.id(self.texts[text])

    def add_class(self, name, parent=0, fields=(), statics=()):
        """A field is a name and a type, and a static a name and an object."""
        own = self.allocate(96)
        self.fields[own] = [kind for _, kind in fields] + self.fields.get(parent, [])
        self.record(2, struct.pack(">I", len(self.fields)) + self.id(own) + bytes(4) +
                    self.text(name))
        self.heap.append(
            b"\x20" + self.id(own) + bytes(4) + self.id(parent) + self.id(0) * 5 + bytes(6) +
            struct.pack(">H", len(statics)) +
            b"".join(self.text(key) + bytes([OBJECT]) + self.id(value) for key, value in statics) +
            struct.pack(">H", len(fields)) +
            b"".join(self.text(key) + bytes([kind]) for key, kind in fields))
        return own

    def instance(self, of, *values):
        kinds = self.fields.get(of, [])
        own = self.allocate(self.header + sum(self.reference if kind == OBJECT else 4
                                              for kind in kinds))
        body = b"".join(self.id(value) if kind == OBJECT else struct.pack(">I", value)
                        for kind, value in zip(kinds, values))
        self.heap.append(b"\x21" + self.id(own) + bytes(4) + self.id(of) +
                         struct.pack(">I", len(body)) + body)
        return own

    def objects(self, of, targets):
        own = self.allocate(self.header + 4 + self.reference * len(targets))
        self.heap.append(b"\x22" + self.id(own) + struct.pack(">II", 0, len(targets)) +
                         self.id(of) + b"".join(map(self.id, targets)))
        return own

    def primitives(self, kind, body):
        own = self.allocate(self.header + 4 + len(body))
        self.heap.append(b"\x23" + self.id(own) +
                         struct.pack(">IIB", 0, len(body) >> (kind & 3), kind) + body)
        return own

    def add_thread(self, thread, local):
        self.record(4, self.id(1) + self.text("run") + self.text("()V") + self.text("A.java") +
                    struct.pack(">II", len(self.fields), 7))
        self.record(5, struct.pack(">III", 2, 1, 1) + self.id(1))
        self.heap += [b"\x08" + self.id(thread) + struct.pack(">II", 1, 2),
                      b"\x03" + self.id(local) + struct.pack(">II", 1, 0)]

    def bytes(self):
        """Version 1 has one heap record, and version 2 a segment for each object."""
        parts = [b"".join(self.heap)] if self.version == 1 else self.heap
        return b"".join([
            b"JAVA PROFILE 1.0.%d\0" % self.version, struct.pack(">IQ", self.id_bytes, 10**12),
            *self.top, *(struct.pack(">BII", 0x0c if self.version == 1 else 0x1c, 0, len(part)) +
                         part for part in parts), b"\x2c" + bytes(8) if self.version > 1 else b""])


def shop(body_bytes=40, thread_name="worker", **layout):
    """static a.Shop.ITEMS holds an array of ITEMS items, each with a byte[]."""
    dump = Dump(**layout)
    root = dump.add_class("java/lang/Object")
    item = dump.add_class("a/Item", root, [("body", OBJECT), ("count", INT), ("next", OBJECT)])
    array = dump.add_class("a.Item[]" if dump.version == 1 else "[La/Item;", root)
    thread = dump.add_class("java/lang/Thread", root, [("name", OBJECT)])
    items = dump.objects(array, [dump.instance(item, dump.primitives(BYTE, bytes(body_bytes)), n, 0)
                                 for n in range(ITEMS)])
    name = dump.primitives(CHAR, thread_name.encode("utf-16-be"))
    worker = dump.instance(thread, name)
    dump.add_class("a/Shop", root, statics=[("ITEMS", items)])
    dump.add_thread(worker, dump.instance(root))
    return dump


def core(*paths, machine={"x86_64": 62, "aarch64": 183}[platform.machine()]):
    """One thread, whose stack is there, and a page of each file, which is not."""
    def note(kind, body):
        head = struct.pack("<III", 5, len(body), kind) + b"CORE\0\0\0\0"
        return head + body + bytes(-len(body) % 4)

    stack, page = 0x7000, 4096
    notes = note(1, bytes(112) + struct.pack("<Q", stack) * 35) + note(3, bytes(136)) + note(
        0x46494c45, struct.pack("<QQ", len(paths), page) +
        b"".join(struct.pack("<QQQ", n << 20, (n << 20) + page, 0)
                 for n in range(1, len(paths) + 1)) +
        b"".join(path.encode() + b"\0" for path in paths))
    start = 64 + 2 * 56
    return (b"\x7fELF\2\1\1" + bytes(9) +
            struct.pack("<HHIQQQIHHHHHH", 4, machine, 1, 0, 64, 0, 0, 64, 56, 2, 0, 0, 0) +
            struct.pack("<IIQQQQQQ", 4, 0, start, 0, 0, len(notes), 0, 4) +
            struct.pack("<IIQQQQQQ", 1, 6, start + len(notes), stack, 0, 64, page, 1) +
            notes + bytes(64))


if __name__ == "__main__":
    seeds = Path(sys.argv[1])
    (seeds / "hprof/wide").write_bytes(shop().bytes())
    (seeds / "hprof/old").write_bytes(shop(id_bytes=4, header=8, version=1).bytes())
    (seeds / "core/plain").write_bytes(core("/libjvm.so", "/classes.jsa"))
