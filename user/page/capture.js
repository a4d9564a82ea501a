/** @type {(head: CaptureHead, trees: Trees, wholeBytes: number) => void} */
function showCaptureTiles(head, trees, wholeBytes) {
  const { heap, focus, quality, generations, largest_unreached: largest } = head;
  const { bytes, instances, children } = trees.class;
  const first = (trees.path ?? trees.class).children[0];
  const label =
    quality.scope === "reachable"
      ? "Reachable"
      : quality.scope === "sampled"
        ? "Estimated"
        : "Counted";
  addTile(
    focus ? "In focus" : label,
    showSize(bytes),
    `${plural(instances, "object")}, ${plural(children.length, "class", "classes")}`,
  );
  if (first && !trees.owner)
    addTile(
      trees.path ? "Largest holder" : "Largest class",
      showShare(first.bytes, wholeBytes),
      withoutPackage(first.name),
    );
  if (Number.isInteger(heap.unreached_bytes))
    addTile(
      "Not reached",
      showSize(heap.unreached_bytes),
      (quality.complete && !quality.approximate ? "probably garbage" : "perhaps in use") +
        (largest ? `; ${largest}` : ""),
    );
  if (heap.used !== null)
    addTile(
      "Heap used",
      showSize(heap.used),
      generations.length < 2
        ? ""
        : generations.map(({ name, used }) => `${name} ${showSize(used)}`).join(", "),
    );
  if (heap.capacity !== null)
    addTile(
      "Heap committed",
      showSize(heap.capacity),
      heap.max_capacity === null ? "" : `of at most ${showSize(heap.max_capacity)}`,
    );
}

/** @type {(scope: string | null, hasOwners: boolean) => string} */
function explainScope(scope, hasOwners) {
  if (scope === "reachable")
    return hasOwners
      ? "Only reachable objects are counted, and no byte has two owners."
      : "Only reachable objects are counted, each once, on one path from a root. " +
          "Other paths may lead to it too.";
  if (scope === "present")
    return (
      "Garbage that was not yet collected is counted too. " +
      "Capture with --live to leave it out and see what holds the rest."
    );
  return scope === "sampled"
    ? "Part of the heap was read, and the figures are estimates. They include garbage."
    : "This histogram does not say whether garbage is included.";
}

/** @type {(head: CaptureHead, hasOwners: boolean, allocations?: Allocations) => void} */
function showCaptureQuality({ quality, focus }, hasOwners, allocations) {
  const isOfHeap = hasOwners || !allocations;
  const { complete, approximate, bytes_skipped: skipped, sample_unseen_bytes: unseen } = quality;
  const isSound = complete && !approximate && !quality.collecting_percent;
  const notes = [
    quality.has_values && "This page has values from the heap. Share it with care.",
    quality.collecting_percent &&
      `This JVM spends ${quality.collecting_percent}% of its time collecting.`,
    !complete &&
      isOfHeap &&
      `${skipped ? showSize(skipped) : "Part"} of the heap was not read, ` +
        "so the figures are too low.",
    approximate && !allocations && "Some objects may be missed or counted twice.",
    unseen &&
      `The sample is ${Number(quality.sample_percent.toPrecision(3))}% of the heap. ` +
        `A class of up to ${showSize(unseen)} may be missing.`,
    ...quality.notes,
    focus &&
      `Only what matches ${focus.pattern} is shown. ` +
        `Shares are of the whole, which has ${showSize(focus.excluded_bytes)} more.`,
  ].flatMap(note => note || []);
  const doubt = !approximate ? "" : complete ? ", but approximate" : " and approximate";
  showQuality(
    isSound,
    `${complete ? "Complete" : "Incomplete"}${doubt}.`,
    joinPresent(
      [
        isOfHeap && explainScope(quality.scope, hasOwners),
        allocations && explainAllocations(allocations, hasOwners),
      ],
      " ",
    ),
    notes,
  );
  // Only what changes the meaning of the owners may come before them.
  if (hasOwners && isSound && !focus && !quality.has_values)
    byId("flame-section").after(byId("quality"));
}

/**
 * @param {Frame[]} classes
 * @param {number[][] | undefined} intervals Of a sample.
 * @param {number} whole
 * @param {Explorer} explorer
 */
function showClasses(classes, intervals, whole, explorer) {
  const intervalOf = new Map(classes.map((row, i) => [row, intervals?.[i] ?? []]));
  /** @type {Column<Frame>[]} */
  const columns = [
    figureColumn("Size", row => row.bytes, showSize),
    { title: "Share", show: row => shareBar(row.bytes, whole), isWide: Boolean(intervals) },
    wideColumn(figureColumn("Objects", row => row.instances, showCount)),
    wideColumn(figureColumn("Mean size", row => row.bytes / (row.instances || 1), showSize)),
  ];
  if (intervals)
    columns.splice(1, 0, {
      title: "95% interval",
      show: row => (intervalOf.get(row) ?? []).map(showSize).join(" to "),
    });
  showClassTable(
    classes,
    columns,
    rows =>
      `${showCount(sum(rows, row => row.bytes))} bytes, ` +
      plural(
        sum(rows, row => row.instances),
        "object",
      ),
    name => explorer.select({ kind: "class", name }, "holder"),
  );
}

/** @type {(ages: Frame[], wholeBytes: number) => void} */
function showAges(ages, wholeBytes) {
  /** @type {Column<Frame>[]} */
  const columns = [
    { title: "Age", show: age => age.name.replace(/^age /, "") },
    { title: "Size", show: age => showSize(age.bytes) },
    { title: "Share", show: age => shareBar(age.bytes, wholeBytes) },
  ];
  reveal("aside");
  reveal("ages-section");
  new Table("ages", columns).show(ages);
}

/** @param {NonNullable<CaptureHead["out_of_memory"]>} thrower */
function showThrower({ thread, frames }) {
  const place = frames.length ? ` at ${frames[0]}` : "";
  reveal("thrower");
  const sentence = `Thread "${thread}" threw the OutOfMemoryError${place}`;
  byId("thrower-name").append(...breakable(sentence));
  byId("thrower-frames").append(...frames.map(frame => element("li", {}, ...breakable(frame))));
}

/** @param {Records} records */
function readTrees(records) {
  /** @type {Trees} */
  const trees = {};
  for (const line of records.tree ?? []) {
    const frames = readFrames(line, records.names?.[0] ?? []),
      isRetained = line[0] === "owner";
    if (isRetained) {
      for (const [frame, owner] of records.owned ?? []) frames[frame].owner = owner;
      for (const [frame, holders] of records.holders ?? []) frames[frame].holders = holders;
      for (const frame of frames)
        if (frame.parent && frame.owner === NO_OWNER) frame.owner = frame.parent.owner;
    }
    trees[line[0]] = frames[0].settle(!isRetained);
  }
  trees.owner?.fillTo(trees.class);
  return trees;
}

/** @type {(head: CaptureHead, records: Records) => void} */
function showCapture(head, records) {
  const trees = readTrees(records);
  const wholeBytes = trees.class.bytes + (head.focus?.excluded_bytes ?? 0);
  const owners = (records.owner ?? []).flat();
  /** @type {Allocations | undefined} */
  const allocations = records.allocations?.[0][0];
  if (allocations) showAllocationTiles(allocations, Boolean(trees.owner));
  if (!allocations || trees.owner) showCaptureTiles(head, trees, wholeBytes);
  if (allocations && records.site)
    showSites(records.site.flat(), allocations, trees.owner ? trees.site.bytes : wholeBytes);
  if (head.out_of_memory) showThrower(head.out_of_memory);
  if (head.memory) showMemory(head.memory, head.pointer);
  showCaptureQuality(head, Boolean(trees.owner), allocations);
  if (records.loader) showLoaders(records.loader.flat());
  if (records.region) showRegions(records.region);
  if (trees.age) showAges(trees.age.children, wholeBytes);
  const explorer = showFlame(trees, owners, head.view, wholeBytes);
  if (owners.length) showOwners(owners, wholeBytes, explorer);
  if (records.dead_loaders) showDeadLoaders(records.dead_loaders.flat(), owners, wholeBytes);
  if (records.waste) showWaste(records.waste.flat(), wholeBytes);
  if (records.unowned) showUnowned(records.unowned.flat());
  showClasses(trees.class.children, records.intervals?.[0], wholeBytes, explorer);
}
