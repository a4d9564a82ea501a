// The flame graphs of one capture.

/** @typedef {Record<string, Frame>} Trees By the name of their view. */

const LIBRARY = /^(java|javax|jdk|sun|com\.sun)(\.|$)/;
const OUTSIDE_HEAP = ["direct", "mapped"];
/** @type {Record<string, string>} */
const VIEW_TITLES = {
  owner: "What retains the memory",
  stack: "The stacks that allocated",
  site: "The lines that allocated",
  holder: "What holds each class",
  path: "What holds the memory",
  thread: "What each thread retains, by frame",
  waste: "What could be saved, by field",
  direct: "What holds native memory",
  mapped: "What holds mapped buffers",
  package: "Memory by package",
  loader: "Memory by class of loader",
  generation: "Memory by generation",
  age: "Memory by age",
  "lock-state": "Memory by lock state",
};
const FIELD_COLORS = { own: "field of the application", library: "field of the JDK" };

/** @param {Frame} frame */
const libraryOrOwn = ({ name }) =>
  LIBRARY.test(name) || name === "(primitive arrays)" ? "library" : "own";

/**
 * @param {string} view
 * @returns {Pick<Scheme, "legend" | "colorOf" | "foldsFrom">} For frames that are not classes.
 */
function stepsScheme(view) {
  if (view === "owner")
    return {
      legend: { holder: "owner", own: "field within an owner", library: "other field or root" },
      colorOf: frame => (frame.isOwner ? "holder" : frame.isOwned ? "own" : "library"),
      foldsFrom: 1,
    };
  if (view === "holder") return { legend: FIELD_COLORS, colorOf: libraryOrOwn, foldsFrom: 6 };
  if (view === "waste") return { legend: FIELD_COLORS, colorOf: libraryOrOwn, foldsFrom: Infinity };
  if (view === "thread")
    return {
      legend: { holder: "thread", own: "method of the application", library: "method of the JDK" },
      colorOf: frame => (frame.depth === 1 ? "holder" : libraryOrOwn(frame)),
      foldsFrom: 2,
    };
  if (view === "stack" || view === "site")
    return {
      legend: { own: "method of the application", library: "method of the JDK" },
      colorOf: libraryOrOwn,
      foldsFrom: Infinity,
    };
  if (view === "package")
    return {
      legend: { own: "package of the application", library: "package of the JDK" },
      colorOf: libraryOrOwn,
      foldsFrom: Infinity,
    };
  if (view === "path" || OUTSIDE_HEAP.includes(view))
    return {
      legend: { holder: "root", ...FIELD_COLORS },
      colorOf: frame => (frame.depth === 1 ? "holder" : libraryOrOwn(frame)),
      foldsFrom: 2,
    };
  return { legend: { holder: view }, colorOf: () => "holder", foldsFrom: Infinity };
}

/** @type {(view: string, wholeBytes: number) => Scheme} */
function captureScheme(view, wholeBytes) {
  const { legend, colorOf, foldsFrom } = stepsScheme(view);
  /** @param {number} bytes */
  const sizeAndShare = bytes => `${showSize(bytes)}, ${showShare(bytes, wholeBytes)}`;
  return {
    legend: { ...legend, objects: "objects of a class" },
    colorOf: frame => (frame.isClass ? "objects" : colorOf(frame)),
    figure: frame => showSize(frame.bytes),
    figures: ({ bytes, instances, holders }) =>
      sizeAndShare(bytes) +
      (view === "thread" ? "" : `, ${plural(instances, "object")}`) +
      (holders ? `, held by ${holders.map(withoutPackage).join(" and ")}` : ""),
    total: frames => sizeAndShare(sum(frames, frame => frame.bytes)),
    foldsFrom,
    arrow: view === "holder" ? " < " : " > ",
  };
}

/** @type {(view: string, trees: Trees, owners: Owner[], whole: number) => GraphView} */
function captureView(view, trees, owners, whole) {
  const isOutside = OUTSIDE_HEAP.includes(view);
  const tree = trees[view === "holder" ? "path" : view];
  const isPart = isOutside || (Boolean(trees.owner) && (view === "stack" || view === "site"));
  const scheme = captureScheme(view, isPart ? tree.bytes : whole);
  /** @param {Choice} choice */
  const classOf = ({ name }) => trees.class.children.find(row => row.name === name);

  /** @param {Choice | null} choice */
  const build = choice => {
    let root = tree,
      title = VIEW_TITLES[view];
    if (view === "thread" && trees.stack && !trees.owner) title = "What each thread allocated";
    /** @type {Graph["remark"]} */
    let remark = view === "holder" ? ["Each frame holds the one above it."] : [];
    if (choice?.kind === "class") {
      root = narrowed(tree, frame => frame.isClass && frame.name === choice.name);
      root.fillTo(classOf(choice) ?? root);
      title = ["owner", "holder", "path"].includes(view)
        ? `What ${view === "owner" ? "retains" : "holds"} ${withoutPackage(choice.name)}`
        : title.replace("Memory", () => withoutPackage(choice.name));
    } else if (choice) {
      root = narrowed(tree, frame => frame.owner === choice.index);
      title = `What holds ${choice.name}, and what it retains`;
      remark = ownerRemark(owners[choice.index ?? 0]);
    }
    if (choice) root.name = choice.name;
    return {
      title,
      remark,
      scheme,
      root: view === "holder" ? inverted(root, Boolean(choice)) : root,
    };
  };
  return {
    name: view,
    build,
    canNarrow: choice =>
      choice.kind === "class"
        ? !isOutside && view !== "thread" && view !== "waste" && Boolean(classOf(choice))
        : view === "owner" && owners[choice.index ?? 0]?.name === choice.name,
  };
}

/** @type {(trees: Trees, owners: Owner[], first: string, whole: number) => Explorer} */
function showFlame(trees, owners, first, whole) {
  const views = Object.keys(VIEW_TITLES).filter(view => {
    const tree = trees[view === "holder" ? "path" : view];
    return tree && (tree.bytes || !OUTSIDE_HEAP.includes(view) || view === first);
  });
  return new Explorer(
    views.map(view => captureView(view, trees, owners, whole)),
    first,
  );
}
