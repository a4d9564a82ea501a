const FIRST_ROWS = 20;
const OUTSIDE_HEAP = ["direct", "mapped"];
const VIEW_TITLES = {
  path: "What holds the memory",
  direct: "What holds direct buffers",
  mapped: "What holds mapped buffers",
  package: "Memory by package",
  loader: "Memory by class of loader",
  generation: "Memory by generation",
  age: "Memory by age",
  "lock-state": "Memory by lock state",
};

function showCaptureTiles({ heap, focus, quality, generations }, trees, wholeBytes) {
  const classes = trees.class,
    isLive = quality.scope === "reachable";
  const first = (trees.path ?? classes).children[0];
  addTile(
    focus
      ? "In focus"
      : isLive
        ? "Reachable"
        : quality.scope === "sampled"
          ? "Estimated"
          : "Counted",
    showSize(classes.bytes),
    `${plural(classes.instances, "object")}, ${plural(classes.children.length, "class", "classes")}`,
  );
  if (first)
    addTile(
      trees.path ? "Largest holder" : "Largest class",
      showShare(first.bytes, wholeBytes),
      withoutPackage(first.name),
    );
  if (Number.isInteger(heap.unreached_bytes))
    addTile("Not reached", showSize(heap.unreached_bytes), "in use, with no path found");
  if (heap.used !== null)
    addTile(
      "Heap used",
      showSize(heap.used),
      generations.length < 2
        ? ""
        : generations
            .map(generation => `${generation.name} ${showSize(generation.used)}`)
            .join(", "),
    );
  if (heap.capacity !== null)
    addTile(
      "Heap committed",
      showSize(heap.capacity),
      heap.max_capacity === null ? "" : `of at most ${showSize(heap.max_capacity)}`,
    );
}

function showCaptureQuality({ quality, focus }) {
  const scopes = {
    reachable:
      "Only reachable objects are counted, each once, on one path from a root. Other paths may lead to it too.",
    present:
      "Garbage that was not yet collected is counted too. Capture with --live to leave it out and see what holds the rest.",
    sampled: "Part of the heap was read, and the figures are estimates. They include garbage.",
  };
  const notes = [...quality.notes];
  const verdict =
    (quality.complete ? "Complete" : "Incomplete") +
    (quality.approximate ? ", but approximate." : ".");
  if (quality.sample_unseen_bytes)
    notes.unshift(
      `The sample is ${Number(quality.sample_percent.toPrecision(3))}% of the heap. ` +
        `A class of up to ${showSize(quality.sample_unseen_bytes)} may be missing.`,
    );
  if (quality.approximate) notes.unshift("Some objects may be missed or counted twice.");
  if (!quality.complete)
    notes.unshift(
      `${quality.bytes_skipped ? showSize(quality.bytes_skipped) : "Part"} of the heap was not read, so the figures are too low.`,
    );
  if (focus)
    notes.push(
      `Only classes that match ${focus.pattern} are shown. Shares are of the whole, which has ${showSize(focus.excluded_bytes)} more.`,
    );
  showQuality(
    quality.complete && !quality.approximate,
    verdict.replace("Incomplete, but", "Incomplete and"),
    Object.hasOwn(scopes, quality.scope)
      ? scopes[quality.scope]
      : "This histogram does not say whether garbage is included.",
    notes,
  );
}

function showFlame(trees, firstView, wholeBytes) {
  const views = Object.keys(VIEW_TITLES).filter(
    view =>
      trees[view] && (trees[view].bytes || !OUTSIDE_HEAP.includes(view) || view === firstView),
  );
  reveal("flame-section");
  const flame = new Flame(wholeBytes);
  const choose = view => {
    for (const button of byId("views").children)
      button.setAttribute("aria-pressed", button.value === view);
    byId("flame-title").textContent = VIEW_TITLES[view];
    const isOutside = OUTSIDE_HEAP.includes(view);
    flame.wholeBytes = isOutside ? trees[view].bytes : wholeBytes;
    flame.show(trees[view], isOutside ? "path" : view);
  };
  byId("views").append(
    ...views.map(view =>
      element(
        "button",
        { type: "button", value: view, onclick: () => choose(view) },
        view[0].toUpperCase() + view.slice(1).replace("-", " "),
      ),
    ),
  );
  byId("views").hidden = views.length < 2;
  choose(views.includes(firstView) ? firstView : views[0]);
  addEventListener("keydown", event => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    byId("search").focus();
  });
  return flame;
}

function showClasses(classes, wholeBytes, flame) {
  const find = name => {
    byId("search").value = name;
    flame.zoomTo(flame.root);
    flame.search(name);
    byId("flame-section").scrollIntoView({ block: "nearest" });
  };
  const nameCell = ({ name }) => {
    const simple = name.lastIndexOf(".") + 1;
    return element(
      "button",
      { type: "button", title: "Find it in the flame graph", onclick: () => find(name) },
      element("span", { className: "quiet" }, name.slice(0, simple)),
      name.slice(simple),
    );
  };
  const table = new Table(
    "classes",
    [
      { title: "Class", key: row => row.name, show: nameCell },
      figureColumn("Size", row => row.bytes, showSize),
      ...(classes[0]?.interval
        ? [{ title: "95% interval", show: row => row.interval.map(showSize).join(" to ") }]
        : []),
      { title: "Share", show: row => shareBar(row.bytes, wholeBytes) },
      figureColumn("Objects", row => row.instances, showCount),
      figureColumn("Mean size", row => row.bytes / (row.instances || 1), showSize),
    ],
    1,
  );
  const update = limit => {
    const test = matcher(byId("filter").value.trim()),
      rows = classes.filter(row => test(row.name));
    const bytes = sum(rows, row => row.bytes);
    table.limit = limit;
    table.show(rows);
    byId("more").disabled = rows.length <= limit;
    byId("classes-status").textContent =
      `${plural(rows.length, "class", "classes")}: ` +
      `${showCount(bytes)} bytes, ${plural(
        sum(rows, row => row.instances),
        "object",
      )}`;
  };
  byId("filter").oninput = () => update(FIRST_ROWS);
  byId("more").onclick = () => update(table.limit + Math.min(4 * table.limit, 1000));
  reveal("classes-section");
  update(FIRST_ROWS);
}

/** Regions by address, in rows. Area is size, colour is kind, and the solid part is objects. */
class RegionMap extends Chart {
  constructor(regions) {
    super("regions");
    this.regions = regions;
    this.selected = 0;
    this.draw();
  }

  /** Rows hold a whole number of the smallest regions, unless those would be too small to see. */
  layOut(width) {
    const total = sum(this.regions, region => region.size) || 1;
    const smallest = this.regions.reduce(
      (least, region) => Math.min(least, region.size || least),
      total,
    );
    const cells = clamp(total / smallest, this.regions.length < 16 ? 400 : 1, 6000),
      unit = total / cells;
    const columns = Math.ceil(width / clamp(Math.sqrt((width * 220) / cells), 4, 26));
    this.side = width / columns;
    this.pieces = [];
    let at = 0;
    this.regions.forEach((region, index) => {
      const end = at + region.size / unit;
      let solid = (region.live ?? 0) / unit;
      while (end - at > 1e-6) {
        const row = Math.floor(at / columns + 1e-9),
          length = Math.min(end, (row + 1) * columns) - at;
        this.pieces.push({
          region,
          index,
          row,
          x: (at - row * columns) * this.side,
          width: length * this.side,
          filled: clamp(solid / length, 0, 1),
        });
        solid -= length;
        at += length;
      }
    });
  }

  paint(width) {
    this.layOut(width || 1);
    const gap = this.side > 10 ? 2 : 1,
      height = this.side - gap;
    this.clear(Math.ceil((1 + largest(this.pieces, piece => piece.row)) * this.side));
    for (const { region, index, row, x, width: length, filled } of this.pieces) {
      const y = row * this.side,
        inner = length > 3 ? length - gap : length;
      this.pen.fillStyle = this.color(region.color);
      this.pen.globalAlpha = 0.22;
      this.pen.fillRect(x, y, inner, height);
      this.pen.globalAlpha = 1;
      this.pen.fillRect(x, y, inner * filled, height);
      if (this.hasFocus && index === this.selected) this.outline(x, y, inner, height);
    }
    byId("regions-status").textContent = this.hasFocus
      ? this.describe(this.regions[this.selected]).join(": ")
      : "By address. The solid part holds objects.";
  }

  describe({ start, kind, size, live }) {
    return [
      `${kind} at ${start}`,
      `${showSize(size)}, ${live === null ? "contents not known" : showShare(live, size) + " full"}`,
    ];
  }

  tipAt(x, y) {
    const row = Math.floor(y / this.side);
    const piece = this.pieces.find(it => it.row === row && x >= it.x && x < it.x + it.width);
    return piece ? this.describe(piece.region) : null;
  }

  onKey(key) {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
    if (!step) return false;
    this.selected = clamp(this.selected + step, 0, this.regions.length - 1);
  }
}

function showRegions(records) {
  const kinds = new Map();
  const regions = records.map(([start, name, size, live]) => {
    if (!kinds.has(name))
      kinds.set(name, { name, color: `c${kinds.size % 8}`, count: 0, size: 0, live: 0 });
    const kind = kinds.get(name);
    kind.count++;
    kind.size += size;
    kind.live = live === null || kind.live === null ? null : kind.live + live;
    return { start, kind: name, size, live, color: kind.color };
  });
  reveal("aside");
  reveal("regions-section");
  new RegionMap(regions);
  new Table("kinds", [
    { title: "Kind", show: kind => element("span", {}, swatch(kind.color), kind.name) },
    { title: "Regions", show: kind => showCount(kind.count) },
    { title: "Size", show: kind => showSize(kind.size) },
    { title: "Full", show: kind => showShare(kind.live, kind.size) },
  ]).show([...kinds.values()]);
}

function showAges(ages, wholeBytes) {
  reveal("aside");
  reveal("ages-section");
  new Table("ages", [
    { title: "Age", show: age => age.name.replace(/^age /, "") },
    { title: "Size", show: age => showSize(age.bytes) },
    { title: "Share", show: age => shareBar(age.bytes, wholeBytes) },
  ]).show(ages);
}

function showCapture(head, records) {
  const trees = Object.fromEntries(
    records.tree.map(tree => [tree[0], buildTree(tree.slice(1), records.names[0])]),
  );
  const wholeBytes = trees.class.bytes + (head.focus?.excluded_bytes ?? 0);
  showCaptureTiles(head, trees, wholeBytes);
  showCaptureQuality(head);
  if (head.memory) showMemory(head);
  if (records.loader) showLoaders(records.loader);
  if (records.region) showRegions(records.region);
  if (trees.age) showAges(trees.age.children, wholeBytes);
  records.intervals?.[0].forEach((interval, i) => (trees.class.children[i].interval = interval));
  showClasses(trees.class.children, wholeBytes, showFlame(trees, head.view, wholeBytes));
}
