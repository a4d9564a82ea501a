/** @type {Record<string, string>} */
const NOT_HEAP_PARTS = {
  direct: "Direct buffers",
  metaspace: "Metaspace",
  code_cache: "Code cache",
  thread_stacks: "Thread stacks",
  mapped_files: "Mapped files",
  unexplained: "Unexplained",
};

/** @type {Record<string, string>} */
const UNEXPLAINED_PARTS = {
  gc_tables: "the collector's tables",
  malloc_in_use: "in use from malloc",
  malloc_free: "freed, but kept by malloc",
  other: "other",
};

/** @param {Memory} memory The resident bytes outside the heap. */
const notHeapOf = ({ rss, resident }) =>
  rss === null || resident.heap === null ? null : Math.max(rss - resident.heap, 0);

/** @type {(memory: Memory, pointer: string | null) => void} */
function showMemory(memory, pointer) {
  const { rss, resident, cgroup_usage: usage, cgroup_limit: limit } = memory;
  const [heaviest] = Object.keys(NOT_HEAP_PARTS)
    .filter(part => resident[part])
    .sort((a, b) => (resident[b] ?? 0) - (resident[a] ?? 0));
  if (notHeapOf(memory) !== null)
    addTile(
      "Not heap",
      showSize(notHeapOf(memory)),
      heaviest && `${NOT_HEAP_PARTS[heaviest].toLowerCase()} ${showSize(resident[heaviest])}`,
    );
  if (rss !== null)
    addTile("RSS", showSize(rss), limit === null ? "" : `cgroup limit ${showSize(limit)}`);
  if (pointer) reveal("memory-pointer").textContent = pointer;
  byId("memory-status").textContent = joinPresent(
    [
      memory.rss_repeated && `${showSize(memory.rss_repeated)} more in repeated views of the heap`,
      memory.threads && plural(memory.threads, "thread"),
      memory.swap && `${showSize(memory.swap)} in swap`,
      usage !== null &&
        limit !== null &&
        `Its cgroup uses ${showSize(usage)}, with a limit of ${showSize(limit)}`,
    ],
    " · ",
  );
  showMemoryTable(memory);
}

/** @param {Memory} memory */
function showMemoryTable(memory) {
  /** @typedef {{name: Node | string, resident: Figure, used?: Figure, committed?: Figure}} Part */
  /** @type {(name: string, key: string) => Part} */
  const part = (name, key) => ({
    name:
      key === "metaspace" && memory.class_space
        ? `${name}, with ${showSize(memory.class_space)} used in class space`
        : name,
    resident: memory.resident[key],
    used: memory[key],
    committed: memory.committed[key],
  });
  /** @type {(name: string, resident: Figure) => Part} */
  const total = (name, resident) => ({ name: element("strong", {}, name), resident });
  /** @param {Figure | undefined} bytes */
  const size = bytes => (bytes === undefined ? "" : showSize(bytes));
  /** @type {Column<Part>[]} */
  const columns = [
    { title: "Part", show: row => row.name },
    { title: "Resident", show: row => size(row.resident) },
    { title: "Share", show: row => shareBar(row.resident, memory.rss) },
    { title: "Used", show: row => size(row.used), isWide: true },
    { title: "Committed", show: row => size(row.committed) },
  ];
  reveal("memory-section");
  new Table("memory", columns).show([
    part("Heap", "heap"),
    ...Object.entries(NOT_HEAP_PARTS).map(([key, name]) => part(name, key)),
    ...Object.entries(memory.unexplained.other === null ? {} : UNEXPLAINED_PARTS).map(
      ([key, name]) => ({ name: quiet(`of that, ${name}`), resident: memory.unexplained[key] }),
    ),
    total("Not heap, in all", notHeapOf(memory)),
    total("RSS", memory.rss),
  ]);
}

/** @param {{holder: string, what: string, bytes: number}[]} rows */
function showUnowned(rows) {
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    {
      title: "Outside the heap, and held by no field",
      show: ({ holder, what }) => findingCell([element("strong", {}, holder)], what),
    },
    { title: "Size", show: row => sizeCell(showSize(row.bytes), 0) },
  ];
  reveal("owners-section");
  reveal("unowned");
  new Table("unowned", columns).show(rows);
}

/**
 * @typedef {Record<"loaders" | "classes" | "copies", number> &
 *   Record<"metaspace" | "bytes" | "retained", Figure> &
 *   {name: string, holder: string | null, repeated: string | null}} LoaderGroup
 * @param {LoaderGroup[]} groups
 */
function showLoaders(groups) {
  /** @param {LoaderGroup} group */
  const nameCell = ({ name, holder, repeated, copies }) =>
    element(
      "span",
      {},
      ...breakable(name),
      quiet(holder ? `, held by ${holder}` : ""),
      quiet(repeated ? `, with ${showCount(copies)} copies of ${repeated}` : ""),
    );
  /** @type {Column<LoaderGroup>[]} */
  const columns = [
    { title: "Class of loader", key: row => row.name, show: nameCell },
    figureColumn("Loaders", row => row.loaders, showCount),
    wideColumn(figureColumn("Classes", row => row.classes, showCount)),
    figureColumn("Metaspace", row => row.metaspace, showSize),
    wideColumn(figureColumn("Heap", row => row.bytes, showSize)),
  ];
  if (groups.some(group => group.retained !== null))
    columns.push(wideColumn(figureColumn("Retained", row => row.retained, showSize)));
  reveal("loaders-section");
  new Table("loaders", columns, 3).show(groups);
}
