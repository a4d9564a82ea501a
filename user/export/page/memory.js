const MEMORY_PARTS = {
  heap: "Heap",
  direct: "Direct buffers",
  metaspace: "Metaspace",
  code_cache: "Code cache",
  thread_stacks: "Thread stacks",
  mapped_files: "Mapped files",
  unexplained: "Unexplained",
};

function showMemory({ memory, pointer }) {
  const size = bytes => (bytes === undefined ? "" : showSize(bytes));
  const limit =
    memory.cgroup_limit === null ? "no limit" : `a limit of ${size(memory.cgroup_limit)}`;
  const largest = Object.keys(MEMORY_PARTS)
    .filter(part => memory.resident[part])
    .sort((a, b) => memory.resident[b] - memory.resident[a])
    .slice(0, 4)
    .map(part => `${MEMORY_PARTS[part].toLowerCase()} ${size(memory.resident[part])}`);
  reveal("memory-summary");
  reveal("memory-section");
  byId("memory-status").textContent = [
    `RSS ${size(memory.rss)}${largest.length ? ", with " : ""}${largest.join(", ")}`,
    memory.rss_repeated && `${size(memory.rss_repeated)} more in repeated views of the heap`,
    memory.swap && `${size(memory.swap)} in swap`,
    memory.cgroup_usage !== null && `its cgroup uses ${size(memory.cgroup_usage)}, with ${limit}`,
  ]
    .filter(Boolean)
    .join(" · ");
  byId("memory-pointer").textContent = pointer ?? "";
  new Table("memory", [
    {
      title: "Part",
      show: part =>
        MEMORY_PARTS[part] +
        (part === "metaspace" && memory.class_space
          ? `, with ${size(memory.class_space)} used in class space`
          : ""),
    },
    { title: "Resident", show: part => size(memory.resident[part]) },
    { title: "Share", show: part => shareBar(memory.resident[part], memory.rss) },
    { title: "Used", show: part => size(memory[part]) },
    { title: "Committed", show: part => size(memory.committed[part]) },
  ]).show(Object.keys(MEMORY_PARTS));
}

function showLoaders(records) {
  reveal("loaders-section");
  new Table(
    "loaders",
    [
      {
        title: "Class of loader",
        key: row => row.name,
        show: ({ name, holder, repeated, copies }) =>
          element(
            "span",
            {},
            name,
            element(
              "span",
              { className: "quiet" },
              holder ? `, held by ${holder}` : "",
              repeated ? `, with ${showCount(copies)} copies of ${repeated}` : "",
            ),
          ),
      },
      figureColumn("Loaders", row => row.loaders, showCount),
      figureColumn("Classes", row => row.classes, showCount),
      figureColumn("Metaspace", row => row.metaspace, showSize),
      figureColumn("Heap", row => row.bytes, showSize),
    ],
    3,
  ).show(
    records.map(([name, loaders, classes, metaspace, bytes, holder, repeated, copies]) => ({
      name,
      loaders,
      classes,
      metaspace,
      bytes,
      holder,
      repeated,
      copies,
    })),
  );
}
