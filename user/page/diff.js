// Two captures: what grew and what shrank.

/** A frame that changed by less than this share of its size gets a paler colour. */
const SLIGHT_CHANGE = 0.1;

/**
 * @typedef {Omit<Head, "kind"> & {file: string, memory: Memory | null}} Side
 * @typedef {Head & {view: string, before: Side, after: Side, focus: string | null,
 *   scope: string | null, warnings: string[]}} DiffHead
 * @typedef {{before: Tally, after: Tally}} Sides
 */

/** @type {(frames: Frame[]) => Sides} */
function sidesOf(frames) {
  /** @param {keyof Sides} side */
  const total = side => ({
    instances: sum(frames, frame => frame.sides?.[side].instances ?? 0),
    bytes: sum(frames, frame => frame.sides?.[side].bytes ?? 0),
  });
  return { before: total("before"), after: total("after") };
}

/** @type {(frame: Frame, figure?: keyof Tally) => number} */
const growthOf = ({ sides }, figure = "bytes") =>
  sides ? sides.after[figure] - sides.before[figure] : 0;

/** @type {(growth: number, show?: (figure: number) => string) => string} */
const showGrowth = (growth, show = showSize) =>
  (growth > 0 ? "+" : growth < 0 ? "-" : "") + show(Math.abs(growth));

/** @type {(before: number, after: number) => string} */
const showFromTo = (before, after) => `from ${showSize(before)} to ${showSize(after)}`;

/** @param {Sides} sides */
const showChange = ({ before, after }) =>
  `${showGrowth(after.bytes - before.bytes)}, ${showFromTo(before.bytes, after.bytes)}, ` +
  showGrowth(after.instances - before.instances, count => plural(count, "object"));

/**
 * A settled copy of a tree whose sides are each frame's own. In the copy they include the
 * children's, and `width` of a frame's own sides gives its bytes.
 * @type {(root: Frame, width: (frame: Frame) => number, test?: (frame: Frame) => boolean) => Frame}
 */
function weighed(root, width, test = () => true) {
  /** @type {(frame: Frame, parent: Frame | null) => Frame} */
  const copy = (frame, parent) => {
    const twin = new Frame(frame.name, parent, frame.kind);
    const counts = test(frame);
    twin.bytes = counts ? width(frame) : 0;
    twin.sides = sidesOf([...frame.children.map(it => copy(it, twin)), ...(counts ? [frame] : [])]);
    return twin;
  };
  return copy(root, null).settle();
}

/** @param {Frame} frame */
const changeWidth = frame => Math.abs(growthOf(frame));
/** @param {Frame} frame */
const laterWidth = frame => frame.sides?.after.bytes ?? 0;

/** @type {(view: string) => Scheme} */
const diffScheme = view => ({
  legend: {
    grew: "grew",
    "grew-some": `by under ${100 * SLIGHT_CHANGE}%`,
    shrank: "shrank",
    "shrank-some": `by under ${100 * SLIGHT_CHANGE}%`,
    dim: "the same",
  },
  colorOf(frame) {
    const growth = growthOf(frame);
    const isSlight = Math.abs(growth) < SLIGHT_CHANGE * (frame.sides?.before.bytes ?? 0);
    return growth ? (growth > 0 ? "grew" : "shrank") + (isSlight ? "-some" : "") : "dim";
  },
  figure: frame => showGrowth(growthOf(frame)),
  figures: frame => showChange(sidesOf([frame])),
  total: frames => showGrowth(sum(frames, growthOf)),
  foldsFrom: Math.max(stepsScheme(view).foldsFrom, 2),
  arrow: " > ",
});

/**
 * @param {string} view
 * @param {Frame} tree
 * @param {Frame} classes
 * @param {OwnerChange[]} changes
 * @returns {GraphView[]}
 */
function diffViews(view, tree, classes, changes) {
  const hasClasses = !OUTSIDE_HEAP.includes(view) && view !== "holder";
  /** @type {(name: string, width: (frame: Frame) => number, meaning: string) => GraphView} */
  const make = (name, width, meaning) => ({
    name,
    canNarrow: choice =>
      (choice.kind === "class" ? hasClasses : view === "owner") &&
      (choice.kind === "class" ? classes : tree).children.some(row => row.name === choice.name),
    build(choice) {
      /** @param {Frame} frame */
      const isChosen = frame =>
        choice?.kind === "class"
          ? frame.isClass && frame.name === choice.name
          : !choice || frame.path()[0]?.name === choice.name;
      const root = weighed(tree, width, isChosen);
      const change = choice?.kind === "owner" && changes.find(it => it.name === choice.name);
      root.name = choice?.name ?? root.name;
      return {
        title: `What changed${choice ? ` in ${withoutPackage(choice.name)}` : ""}, by ${view}`,
        root,
        scheme: diffScheme(view),
        remark: [
          ...(change ? ownerRemark(change) : []),
          element("p", {}, root.bytes ? meaning : "There is nothing to draw."),
        ],
      };
    },
  });
  return [
    make("change", changeWidth, "A frame is as wide as the bytes that came or went in it."),
    make("size", laterWidth, "A frame is as wide as its later size. What vanished has no frame."),
  ];
}

/** @returns {Column<Frame>[]} */
const changeColumns = () => [
  figureColumn("Growth", growthOf, showGrowth),
  wideColumn(
    figureColumn(
      "Objects",
      row => growthOf(row, "instances"),
      it => showGrowth(it, showCount),
    ),
  ),
  wideColumn(figureColumn("Before", row => sidesOf([row]).before.bytes, showSize)),
  figureColumn("After", row => sidesOf([row]).after.bytes, showSize),
];

/** @param {Frame} tree The rows below its root that changed, by the size of the change. */
const changedRows = tree =>
  weighed(tree, changeWidth)
    .children.filter(row => growthOf(row) || growthOf(row, "instances"))
    .sort((a, b) => changeWidth(b) - changeWidth(a));

/** @type {(changes: OwnerChange[], least: number, tree: Frame, explorer: Explorer) => void} */
function showOwnerChanges(changes, least, tree, explorer) {
  const rows = new Map(weighed(tree, changeWidth).children.map(row => [row.name, row]));
  /** @param {OwnerChange} change */
  const nameCell = ({ name, entries, path, before, after }) => {
    const label = element("strong", {}, name),
      sides = rows.get(name)?.sides;
    // The graph has no frame for a change outside the heap, and one for all owners of one name.
    const isDrawn = sides?.before.bytes === before.bytes && sides.after.bytes === after.bytes;
    const link = isDrawn
      ? linkButton(() => explorer.select({ kind: "owner", name }), label)
      : label;
    return findingCell([link, ...entriesNote(entries)], path);
  };
  /** @type {(side: "before" | "after") => (change: OwnerChange) => string} */
  const size = side => change =>
    showSize(change[side].bytes) +
    (change[side].native ? ` and ${showSize(change[side].native)} native` : "");
  /** @type {Column<OwnerChange>[]} */
  const columns = [
    { title: "Owner", show: nameCell },
    {
      title: "Growth",
      show: ({ before, after }) =>
        sizeCell(
          showGrowth(after.bytes - before.bytes),
          after.native - before.native && showGrowth(after.native - before.native),
        ),
    },
    wideColumn({ title: "Before", show: size("before") }),
    wideColumn({ title: "After", show: size("after") }),
  ];
  const meaning = `changed by ${showSize(least)} or more`;
  if (changes.length) {
    byId("owners-meaning").textContent = `that ${meaning}`;
    showFirstOwners(new Table("owners", columns), changes);
  } else {
    reveal("owners-section").replaceChildren(element("h2", {}, `No owner ${meaning}`));
  }
}

/** @type {(head: DiffHead, whole: Sides) => void} */
function showDiffTiles({ before, after, focus, scope }, whole) {
  const title = { allocated: "Allocated", surviving: "Survived" }[scope ?? ""];
  /** @type {(label: string, from?: Figure, to?: Figure) => void} */
  const add = (label, from = null, to = null) => {
    if (from !== null && to !== null) addTile(label, showGrowth(to - from), showFromTo(from, to));
  };
  const label = focus ? `In focus: ${focus}` : (title ?? "Objects in the heap");
  add(label, whole.before.bytes, whole.after.bytes);
  if (!before.memory || !after.memory) return;
  add("Not heap", notHeapOf(before.memory), notHeapOf(after.memory));
  add("RSS", before.memory.rss, after.memory.rss);
}

/** @type {(head: DiffHead, records: Records) => void} */
function showDiff(head, records) {
  const { view, before, after, warnings } = head;
  const [classes, tree] = (records.tree ?? []).map(
    line => readFrames(line, records.names?.[0] ?? [])[0],
  );
  byId("facts").textContent = Object.entries({ Before: before, After: after })
    .map(([label, side]) => `${label}: ${joinPresent([side.file, showFacts(side)], " · ")}`)
    .join("\n");
  showDiffTiles(head, sidesOf(classes.children));
  if (warnings.length) showQuality(false, "Compare with care.", warnings[0], warnings.slice(1));
  const changes = (records.change ?? []).flat(),
    [least] = records.least_change?.[0] ?? [];
  // Drawn by the size of each change, mere noise would fill the graph.
  const isSteady = least ? !changes.length : !weighed(tree, changeWidth).bytes;
  const explorer = new Explorer(
    diffViews(view, tree, classes, changes),
    isSteady ? "size" : "change",
  );
  if (least) showOwnerChanges(changes, least, tree, explorer);
  showClassTable(
    changedRows(classes),
    changeColumns(),
    rows => showChange(sidesOf(rows)),
    name => explorer.select({ kind: "class", name }),
    -1,
  );
}
