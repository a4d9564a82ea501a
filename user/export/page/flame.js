const FRAME_HEIGHT = 23;
const NARROWEST_FRAME = 2.5;
const NARROWEST_LABEL = 32;
const FEWEST_ROWS = 3;
const LIBRARY = /^(java|javax|jdk|sun|com\.sun)(\.|$)/;

/** From a flat list in which each frame follows its parent. A frame's `start` is in bytes. */
function buildTree(numbers, names) {
  const root = { name: "all", depth: 0, start: 0, instances: 0, bytes: 0, children: [] };
  const ancestors = [root];
  for (let i = 0; i < numbers.length; i += 5) {
    const [depth, name, isClass, instances, bytes] = numbers.slice(i, i + 5);
    const parent = ancestors[depth - 1],
      before = parent.children.at(-1);
    const start = before ? before.start + before.bytes : parent.start;
    ancestors[depth] = {
      name: names[name],
      isClass,
      depth,
      start,
      instances,
      bytes,
      parent,
      children: [],
    };
    parent.children.push(ancestors[depth]);
  }
  root.bytes = sum(root.children, child => child.bytes);
  root.instances = sum(root.children, child => child.instances);
  return root;
}

/** "static Shop.ORDERS" for "static com.example.Shop.ORDERS". */
const withoutPackage = name => name.replace(/(^| )(?:[a-z_][\w$]*\.)+(?=[A-Z$])/, "$1");

/** The root is at the top, and width is bytes. Only frames wide enough to see are visited. */
class Flame extends Chart {
  constructor(wholeBytes) {
    super("flame");
    this.wholeBytes = wholeBytes;
    this.canvas.onclick = event => {
      this.zoomTo(this.frameAt(event.offsetX, event.offsetY) ?? this.zoomed);
      showTip(event, null);
    };
    byId("flame-reset").onclick = () => {
      this.zoomTo(this.root);
      this.canvas.focus();
    };
    byId("search").oninput = () => this.search();
    byId("search").onkeydown = event => {
      if (event.key !== "Enter" || !this.heaviestMatch) return;
      this.zoomTo(this.heaviestMatch);
      this.canvas.focus();
    };
  }

  show(root, view) {
    this.root = this.zoomed = this.selected = root;
    this.view = view;
    const kinds =
      view === "path"
        ? { holder: "root", own: "field of the application", library: "field of the JDK" }
        : view === "package"
          ? { own: "package of the application", library: "package of the JDK" }
          : { holder: view };
    byId("flame-legend").replaceChildren(
      ...Object.entries({ ...kinds, objects: "objects of a class" }).map(([color, text]) =>
        element("li", {}, swatch(color), text),
      ),
    );
    this.search();
  }

  zoomTo(frame) {
    this.zoomed = this.selected = frame;
    this.draw();
  }

  /** Bytes under several matches count once. `exact` is the name of a class. */
  search(exact) {
    const text = byId("search").value.trim(),
      known = new Map();
    const test = exact ? name => name === exact : matcher(text);
    let bytes = 0,
      frames = 0;
    const visit = (frame, isCounted) => {
      if (!known.has(frame.name)) known.set(frame.name, text !== "" && test(frame.name));
      frame.matches = frame.depth > 0 && known.get(frame.name);
      frame.holdsMatch = frame.matches;
      if (frame.matches) frames++;
      if (frame.matches && !isCounted) bytes += frame.bytes;
      if (frame.matches && frame.bytes > (this.heaviestMatch?.bytes ?? 0))
        this.heaviestMatch = frame;
      for (const child of frame.children) {
        visit(child, isCounted || frame.matches);
        frame.holdsMatch ||= child.holdsMatch;
      }
    };
    this.heaviestMatch = null;
    this.isSearching = text !== "";
    visit(this.root, false);
    byId("matches").textContent = !text
      ? ""
      : !frames
        ? "No match"
        : `${plural(frames, "match", "matches")}: ${showSize(bytes)}, ${showShare(bytes, this.wholeBytes)}`;
    this.draw();
  }

  colorOf(frame) {
    if (frame.matches) return "match";
    if (!frame.depth || (this.isSearching && !frame.holdsMatch)) return "dim";
    if (frame.isClass) return "objects";
    if (frame.depth === 1 && this.view !== "package") return "holder";
    return LIBRARY.test(frame.name) || frame.name === "(primitive arrays)" ? "library" : "own";
  }

  /** The boxes to paint. Neighbours too narrow for one of their own share a box with no frame. */
  layOut(width) {
    const scale = width / (this.zoomed.bytes || 1),
      boxes = [];
    const visit = frame => {
      const x = (frame.start - this.zoomed.start) * scale;
      let rest = null;
      boxes.push({ frame, depth: frame.depth, x, width: frame.bytes * scale });
      for (const child of frame.children) {
        if (child.bytes * scale >= NARROWEST_FRAME || child === this.selected) {
          rest = null;
          visit(child);
          continue;
        }
        if (!rest) {
          rest = {
            depth: child.depth,
            x: (child.start - this.zoomed.start) * scale,
            width: 0,
            first: child,
            count: 0,
            bytes: 0,
          };
          boxes.push(rest);
        }
        rest.width += child.bytes * scale;
        rest.bytes += child.bytes;
        rest.count++;
        rest.matches ||= child.holdsMatch;
      }
    };
    for (let frame = this.zoomed.parent; frame; frame = frame.parent)
      boxes.push({ frame, depth: frame.depth, x: 0, width, isAbove: true });
    visit(this.zoomed);
    return boxes.filter(box => box.frame || box.width >= 1 || box.matches);
  }

  paintFrame({ frame, depth, x, width, isAbove }) {
    const y = depth * FRAME_HEIGHT,
      middle = y + FRAME_HEIGHT / 2,
      room = width - 12;
    const color = this.colorOf(frame),
      ink = color === "dim" ? "quiet" : "on-frame";
    this.box(color, x, y, Math.max(width - 1, 1), FRAME_HEIGHT - 1, isAbove ? 0.5 : 1);
    if (width < NARROWEST_LABEL) return;
    const size = showSize(frame.bytes),
      sizeWidth = this.measure(size);
    const fits = name => this.measure(name) + 12 + sizeWidth <= room;
    const name = fits(frame.name) ? frame.name : withoutPackage(frame.name);
    this.label(ink, name, x + 6, middle, room);
    if (fits(name)) this.label(ink, size, x + 6 + room - sizeWidth, middle);
  }

  fadeOut(top, height) {
    const gradient = this.pen.createLinearGradient(0, top, 0, top + height);
    gradient.addColorStop(0, "#0000");
    gradient.addColorStop(1, "#000");
    this.pen.globalCompositeOperation = "destination-out";
    this.pen.fillStyle = gradient;
    this.pen.fillRect(0, top, this.width, height);
    this.pen.globalCompositeOperation = "source-over";
  }

  paint(width) {
    this.boxes = this.layOut(width);
    // Towers too thin to read fade out, so that they do not set the height.
    const depth = largest(this.boxes, box => box.depth);
    const worthwhile = largest(this.boxes, box =>
      box.width >= NARROWEST_LABEL || box.frame === this.selected || box.frame?.matches
        ? box.depth
        : 0,
    );
    const rows = Math.max(FEWEST_ROWS, 1 + Math.min(depth, worthwhile + 2));
    this.clear(FRAME_HEIGHT * rows);
    for (const box of this.boxes) {
      const y = box.depth * FRAME_HEIGHT;
      if (box.frame) {
        this.paintFrame(box);
      } else {
        this.box(
          box.matches ? "match" : "dim",
          box.x,
          y,
          Math.max(box.width - 1, 1),
          FRAME_HEIGHT - 1,
          box.matches ? 0.5 : 1,
        );
        this.label(
          "quiet",
          `${showCount(box.count)} more`,
          box.x + 6,
          y + FRAME_HEIGHT / 2,
          box.width - 12,
        );
      }
    }
    if (depth >= rows) this.fadeOut(FRAME_HEIGHT * (rows - 2), FRAME_HEIGHT * 2);
    const chosen = this.boxes.find(box => box.frame === this.selected);
    if (this.hasFocus && chosen)
      this.outline(chosen.x, chosen.depth * FRAME_HEIGHT, chosen.width - 1, FRAME_HEIGHT - 1);
    byId("flame-reset").disabled = this.zoomed === this.root;
    byId("flame-status").textContent = this.describe(this.selected).join(": ");
  }

  describe(frame) {
    return [
      frame.name,
      `${showSize(frame.bytes)}, ${showShare(frame.bytes, this.wholeBytes)}, ${plural(frame.instances, "object")}`,
    ];
  }

  boxAt(x, y) {
    const depth = Math.floor(y / FRAME_HEIGHT);
    return this.boxes.find(box => box.depth === depth && x >= box.x && x < box.x + box.width);
  }

  frameAt(x, y) {
    const box = this.boxAt(x, y);
    return box?.frame ?? box?.first;
  }

  tipAt(x, y) {
    const box = this.boxAt(x, y);
    if (!box) return null;
    return box.frame
      ? this.describe(box.frame)
      : [
          `${plural(box.count, "frame")} too narrow to draw`,
          `${showSize(box.bytes)}, ${showShare(box.bytes, this.wholeBytes)}`,
        ];
  }

  onKey(key) {
    const { parent, children } = this.selected;
    const sibling = step => parent?.children[parent.children.indexOf(this.selected) + step];
    const moves = {
      ArrowUp: parent,
      ArrowDown: children[0],
      ArrowLeft: sibling(-1),
      ArrowRight: sibling(1),
    };
    if (key === "Enter" || key === " ") this.zoomed = this.selected;
    else if (key === "Escape") this.zoomed = this.selected = this.root;
    else if (!(key in moves)) return false;
    this.selected = moves[key] ?? this.selected;
    // The selection stays in sight: the zoom follows it out, and in where its parent is too narrow.
    const above = this.selected.parent;
    if (this.selected.depth <= this.zoomed.depth) this.zoomed = this.selected;
    else if ((above.bytes / this.zoomed.bytes) * this.width < NARROWEST_FRAME) this.zoomed = above;
  }
}
