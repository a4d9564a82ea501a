const FRAME_HEIGHT = 23;
const NARROWEST_FRAME = 2.5;
const NARROWEST_LABEL = 32;
const FEWEST_ROWS = 3;

/**
 * @typedef {object} Scheme How one kind of tree is drawn.
 * @property {Record<string, string>} legend The meaning of each colour.
 * @property {(frame: Frame) => string} colorOf
 * @property {(frame: Frame) => string} figure Short, for the frame's box.
 * @property {(frame: Frame) => string} figures All of them.
 * @property {(frames: Frame[]) => string} total Of the matches of a search.
 * @property {number} foldsFrom The least depth at which chains are folded.
 * @property {string} arrow Stands between the steps of a chain.
 *
 * @typedef {object} Box
 * @property {Frame[]} frames The steps of a chain, or neighbours too narrow for a box each.
 * @property {number} row
 * @property {number} x
 * @property {number} width
 * @property {"above" | "steps" | "narrow"} kind "above" is for the steps that lead to the zoom.
 */

/** @param {Frame[]} steps */
const lastOf = steps => steps[steps.length - 1];

/**
 * Ways to name the steps of a chain, longest first. The shorter ones keep the last step that is not
 * inside a collection, and count the others.
 * @type {(steps: Frame[], arrow: string) => string[]}
 */
function labelsOf(steps, arrow) {
  const names = steps.map(step => withoutPackage(step.name));
  if (steps.length === 1) return [steps[0].name, names[0]];
  const main = Math.max(steps.map(step => step.kind).lastIndexOf("step"), 0);
  /** @param {number} count */
  const gap = count => count > 0 && `(${plural(count, "step")})`;
  const end = [names[main], gap(steps.length - 1 - main)];
  return [
    names,
    [main && names[0], gap(main - 1), ...end],
    [gap(main), ...end],
    [(main ? "…" : "") + names[main]],
  ].map(parts => joinPresent(parts, arrow));
}

/** The root is at the top, and width is bytes. Only frames wide enough to see are visited. */
class Flame extends Chart {
  /** @type {Box[]} */
  boxes = [];
  /** @type {Frame | null} */
  heaviestMatch = null;
  isSearching = false;
  zoomFollowedKeys = false;

  /**
   * @param {Frame} root
   * @param {Scheme} scheme
   * @param {(replaces: boolean) => void} onZoom
   */
  constructor(root, scheme, onZoom) {
    super("flame");
    this.root = this.zoomed = this.selected = root;
    this.scheme = scheme;
    this.onZoom = onZoom;
    this.canvas.onclick = event => {
      const box = this.boxAt(event.offsetX, event.offsetY);
      if (box) this.zoomTo(box.kind === "narrow" ? box.frames[0] : lastOf(box.frames));
      showTip(event, null);
    };
    byId("flame-reset").onclick = () => this.zoomTo(this.root);
    byId("search").oninput = () => this.search();
    byId("search").onkeydown = event => {
      if (event.key === "Enter" && this.heaviestMatch) this.zoomTo(this.heaviestMatch);
    };
  }

  /** @type {(root: Frame, scheme: Scheme, zoomed: Frame) => void} */
  show(root, scheme, zoomed) {
    arrange(root, scheme.foldsFrom);
    this.root = root;
    this.scheme = scheme;
    this.zoomed = this.selected = zoomed;
    this.zoomFollowedKeys = false;
    byId("flame-legend").replaceChildren(
      ...Object.entries(scheme.legend).map(([color, text]) =>
        element("li", {}, swatch(color), text),
      ),
    );
    this.search();
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.zoomed = this.selected = frame;
    this.zoomFollowedKeys = false;
    this.onZoom(false);
    this.canvas.focus({ preventScroll: true });
    this.keepInView();
  }

  /** Draws, and scrolls the page until the selected frame is below the bar with its figures. */
  keepInView() {
    this.draw();
    const row = this.boxOf(this.selected)?.row ?? 0;
    const top = this.canvas.getBoundingClientRect().top + row * FRAME_HEIGHT;
    const highest = byId("flame-bar").offsetHeight + FRAME_HEIGHT;
    scrollBy(0, top - clamp(top, highest, innerHeight - 3 * FRAME_HEIGHT));
  }

  /** Bytes under several matches count once. */
  search() {
    const text = inputById("search").value.trim();
    const test = matcher(text);
    /** @type {Map<string, boolean>} */
    const known = new Map();
    /** @type {Frame[]} */
    const outermost = [];
    let count = 0;
    /** @type {(frame: Frame, isCounted: boolean) => void} */
    const visit = (frame, isCounted) => {
      if (!known.has(frame.name)) known.set(frame.name, text !== "" && test(frame.name));
      frame.matches = frame.depth > 0 && !frame.isArrayStep && Boolean(known.get(frame.name));
      frame.holdsMatch = frame.matches;
      if (frame.matches) count++;
      if (frame.matches && !isCounted) outermost.push(frame);
      for (const child of frame.children) {
        visit(child, isCounted || frame.matches);
        frame.holdsMatch ||= child.holdsMatch;
      }
    };
    visit(this.root, false);
    this.isSearching = text !== "";
    this.heaviestMatch = outermost.sort((a, b) => b.bytes - a.bytes)[0] ?? null;
    byId("matches").textContent = count
      ? `${plural(count, "match", "matches")}: ${this.scheme.total(outermost)}`
      : text && "No match";
    this.draw();
  }

  /**
   * The steps that share a box with a frame. A zoom unfolds a chain, and so does a match that the
   * box would hide.
   * @param {Frame} frame
   */
  stepsOf(frame) {
    const { chain } = frame;
    const hidesMatch = chain
      .slice(0, -1)
      .some(step => this.isSearching && step.children.some((child, i) => i && child.holdsMatch));
    return chain === this.zoomed.chain || hidesMatch ? [frame] : chain;
  }

  /** @param {number} width */
  layOut(width) {
    const scale = width / (this.zoomed.bytes || 1);
    /** @type {Box[]} */
    const boxes = [];
    for (const frame of [this.root, ...this.zoomed.path()].slice(0, -1)) {
      if (this.stepsOf(frame)[0] !== frame) boxes[boxes.length - 1].frames.push(frame);
      else boxes.push({ kind: "above", frames: [frame], row: boxes.length, x: 0, width });
    }
    /** @type {(kind: Box["kind"], frames: Frame[], row: number) => Box} */
    const place = (kind, frames, row) => {
      const x = (frames[0].start - this.zoomed.start) * scale;
      return boxes[boxes.push({ kind, frames, row, x, width: frames[0].bytes * scale }) - 1];
    };
    /** @type {(frame: Frame, row: number) => void} */
    const visit = (frame, row) => {
      const steps = place("steps", this.stepsOf(frame), row).frames;
      /** @type {Box | null} */
      let rest = null;
      for (const child of lastOf(steps).children) {
        if (child.bytes * scale >= NARROWEST_FRAME || child.chain === this.selected.chain) {
          rest = null;
          visit(child, row + 1);
        } else if (rest) {
          rest.frames.push(child);
          rest.width += child.bytes * scale;
        } else {
          rest = place("narrow", [child], row + 1);
        }
      }
    };
    visit(this.zoomed, boxes.length);
    return boxes.filter(box => box.kind !== "narrow" || box.width >= 1 || this.isMatch(box));
  }

  /** @param {Box} box */
  isMatch({ kind, frames }) {
    return frames.some(frame => (kind === "narrow" ? frame.holdsMatch : frame.matches));
  }

  /** @param {Box} box */
  paintBox(box) {
    const { kind, frames, row, x, width } = box;
    const frame = lastOf(frames),
      middle = (row + 0.5) * FRAME_HEIGHT,
      room = width - 12;
    const isDim = kind === "narrow" || !frame.depth || (this.isSearching && !frame.holdsMatch);
    const color = this.isMatch(box) ? "match" : isDim ? "dim" : this.scheme.colorOf(frame);
    const ink = color === "dim" ? "quiet" : "on-frame";
    const alpha = kind === "above" || (kind === "narrow" && color === "match") ? 0.5 : 1;
    this.box(color, x, row * FRAME_HEIGHT, Math.max(width - 1, 1), FRAME_HEIGHT - 1, alpha);
    if (width < NARROWEST_LABEL) return;
    if (kind === "narrow")
      return this.label(ink, `${showCount(frames.length)} more`, x + 6, middle, room);
    const size = this.scheme.figure(frame),
      sizeWidth = this.measure(size),
      labels = labelsOf(frames, this.scheme.arrow);
    const fitting = labels.find(label => this.measure(label) + 12 + sizeWidth <= room);
    this.label(ink, fitting ?? labels[labels.length - 1], x + 6, middle, room);
    if (fitting) this.label(ink, size, x + 6 + room - sizeWidth, middle);
  }

  /** @type {(top: number, height: number) => void} */
  fadeOut(top, height) {
    const gradient = this.pen.createLinearGradient(0, top, 0, top + height);
    gradient.addColorStop(0, "#0000");
    gradient.addColorStop(1, "#000");
    this.pen.globalCompositeOperation = "destination-out";
    this.pen.fillStyle = gradient;
    this.pen.fillRect(0, top, this.width, height);
    this.pen.globalCompositeOperation = "source-over";
  }

  /** @param {number} width */
  paint(width) {
    this.boxes = this.layOut(width);
    const chosen = this.boxOf(this.selected);
    // Towers too thin to read fade out, so that they do not set the height.
    const lowest = largest(this.boxes, box => box.row);
    const worthwhile = largest(this.boxes, box =>
      box.width >= NARROWEST_LABEL || box === chosen || this.isMatch(box) ? box.row : 0,
    );
    const rows = Math.max(FEWEST_ROWS, 1 + Math.min(lowest, worthwhile + 2));
    this.clear(FRAME_HEIGHT * rows);
    for (const box of this.boxes) this.paintBox(box);
    if (lowest >= rows) this.fadeOut(FRAME_HEIGHT * (rows - 2), FRAME_HEIGHT * 2);
    if (chosen && (this.hasFocus || this.selected !== this.root)) {
      const wide = Math.max(chosen.width - 1, 4),
        x = Math.min(chosen.x, width - wide);
      this.outline(x, chosen.row * FRAME_HEIGHT, wide, FRAME_HEIGHT - 1);
    }
    inputById("flame-reset").disabled = this.zoomed === this.root;
    byId("flame-status").replaceChildren(
      element("strong", {}, `${this.selected.name}:`),
      ` ${this.scheme.figures(this.selected)}`,
    );
  }

  /** @param {Frame} frame */
  boxOf(frame) {
    return this.boxes.find(box => box.kind !== "narrow" && box.frames.includes(frame));
  }

  /** @type {(x: number, y: number) => Box | undefined} */
  boxAt(x, y) {
    const row = Math.floor(y / FRAME_HEIGHT);
    return this.boxes.find(box => box.row === row && x >= box.x && x < box.x + box.width);
  }

  /** @type {Chart["tipAt"]} */
  tipAt(x, y) {
    const box = this.boxAt(x, y);
    if (!box) return null;
    const { frames } = box;
    if (box.kind === "narrow")
      return [`${plural(frames.length, "frame")} too narrow to draw`, this.scheme.total(frames)];
    const lines = [lastOf(frames).name, this.scheme.figures(lastOf(frames))];
    if (frames.length === 1) return lines;
    const labels = labelsOf(frames, this.scheme.arrow);
    return [...lines, `A click unfolds ${labels[frames.length > 8 ? 1 : 0]}`];
  }

  /** @param {string} key */
  onKey(key) {
    if (key === "Enter" || key === " ") this.zoomTo(this.selected);
    else if (key === "Escape") this.zoomTo(this.root);
    else if (key.startsWith("Arrow")) this.move(key);
    else return false;
    return true;
  }

  /** @param {string} key */
  move(key) {
    const steps = this.stepsOf(this.selected);
    const siblings = steps[0].parent?.children ?? [];
    const next = {
      ArrowUp: steps[0].parent,
      ArrowDown: lastOf(steps).children[0],
      ArrowLeft: siblings[siblings.indexOf(steps[0]) - 1],
      ArrowRight: siblings[siblings.indexOf(steps[0]) + 1],
    }[key];
    if (!next) return this.keepInView();
    // The zoom follows the selection out, and in where its parent is too narrow to be drawn.
    const before = this.zoomed,
      above = next.parent ?? next;
    if (next.depth <= before.depth) this.zoomed = next;
    else if ((above.bytes / before.bytes) * this.width < NARROWEST_FRAME) this.zoomed = above;
    this.selected = lastOf(this.stepsOf(next));
    this.keepInView();
    if (this.zoomed === before) return;
    // Back undoes a run of such zooms at once.
    this.onZoom(this.zoomFollowedKeys);
    this.zoomFollowedKeys = true;
  }
}
