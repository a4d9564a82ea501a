/**
 * @typedef {{start: string, kind: string, size: number, live: Figure, color: string}} Region
 * @typedef {{name: string, count: number, size: number, live: Figure, color: string}} RegionKind
 */

/** Regions by address, in rows. Area is size, colour is kind, and the solid part is objects. */
class RegionMap extends Chart {
  side = 1;
  /** @type {({region: Region} & Record<"index" | "row" | "x" | "width" | "filled", number>)[]} */
  pieces = [];

  /** @param {Region[]} regions */
  constructor(regions) {
    super("regions");
    this.regions = regions;
    this.selected = 0;
    this.draw();
  }

  /**
   * Rows hold a whole number of the smallest regions, unless those would be too small to see.
   * @param {number} width
   */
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

  /** @param {number} width */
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

  /** @param {Region} region */
  describe({ start, kind, size, live }) {
    const fullness = live === null ? "contents not known" : `${showShare(live, size)} full`;
    return [`${kind} at ${start}`, `${showSize(size)}, ${fullness}`];
  }

  /** @type {Chart["tipAt"]} */
  tipAt(x, y) {
    const row = Math.floor(y / this.side);
    const piece = this.pieces.find(it => it.row === row && x >= it.x && x < it.x + it.width);
    return piece ? this.describe(piece.region) : null;
  }

  /** @param {string} key */
  onKey(key) {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
    if (!step) return false;
    this.selected = clamp(this.selected + step, 0, this.regions.length - 1);
  }
}

/** @param {any[][]} records */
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
  /** @type {Column<RegionKind>[]} */
  const columns = [
    { title: "Kind", show: kind => element("span", {}, swatch(kind.color), kind.name) },
    { title: "Regions", show: kind => showCount(kind.count) },
    { title: "Size", show: kind => showSize(kind.size) },
    { title: "Full", show: kind => showShare(kind.live, kind.size) },
  ];
  new Table("kinds", columns).show([...kinds.values()]);
}
