/**
 * Shows lines beside the pointer, or with none hides them.
 * @type {(event: Event, lines: string[] | null) => void}
 */
function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines || !(event instanceof MouseEvent)) return;
  tip.replaceChildren(...lines.map(line => element("p", {}, line)));
  tip.style.left = tip.style.top = "0";
  const { width, height } = tip.getBoundingClientRect();
  const { clientX: x, clientY: y } = event;
  tip.style.left = `${clamp(x + 14, 0, document.documentElement.clientWidth - width - 4)}px`;
  tip.style.top = `${y + (y + height + 22 > innerHeight ? -height - 10 : 18)}px`;
}

/** A canvas that paints itself again when its width, its focus or the theme changes. */
class Chart {
  width = 0;
  font = "";
  hasFocus = false;
  /** @type {Map<string, string>} */
  colors = new Map();

  /** @param {string} id */
  constructor(id) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId(id));
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    new ResizeObserver(
      () => this.canvas.clientWidth !== this.width && requestAnimationFrame(() => this.draw()),
    ).observe(this.canvas);
    if (document.getElementById("theme")) addEventListener("themechange", () => this.draw());
    this.canvas.onfocus = this.canvas.onblur = () => this.draw();
    this.canvas.onpointermove = event => showTip(event, this.tipAt(event.offsetX, event.offsetY));
    this.canvas.onpointerleave = event => showTip(event, null);
    this.canvas.onkeydown = event => {
      if (event.ctrlKey || event.metaKey || event.altKey || this.onKey(event.key) === false) return;
      event.preventDefault();
      showTip(event, null);
      this.draw();
    };
  }

  /** @type {(width: number) => void} */
  paint() {}

  /** @type {(x: number, y: number) => string[] | null} */
  tipAt() {
    return null;
  }

  /** @type {(key: string) => boolean | void} False for a key that the chart does not use. */
  onKey() {
    return false;
  }

  /** @param {string} name */
  color(name) {
    const value =
      this.colors.get(name) ?? getComputedStyle(this.canvas).getPropertyValue(`--${name}`);
    this.colors.set(name, value);
    return value;
  }

  draw() {
    this.colors.clear();
    this.font = `12px ${getComputedStyle(this.canvas).fontFamily}`;
    this.hasFocus = this.canvas.matches(":focus-visible");
    this.width = this.canvas.clientWidth;
    this.paint(this.width);
  }

  /** @param {number} height */
  clear(height) {
    this.canvas.style.height = `${height}px`;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = this.font;
    this.pen.textBaseline = "middle";
  }

  /** @type {(color: string, x: number, y: number, w: number, h: number, alpha?: number) => void} */
  box(color, x, y, width, height, alpha = 1) {
    this.pen.globalAlpha = alpha;
    this.pen.fillStyle = this.color(color);
    this.pen.beginPath();
    this.pen.roundRect(x, y, width, height, width > 8 ? 3 : 0);
    this.pen.fill();
    this.pen.globalAlpha = 1;
  }

  /** @type {(x: number, y: number, width: number, height: number) => void} */
  outline(x, y, width, height) {
    this.pen.strokeStyle = this.color("text");
    this.pen.lineWidth = 2;
    this.pen.strokeRect(x + 1, y + 1, Math.max(width - 2, 1), height - 2);
  }

  /**
   * A line through the points, with a dot on each if they are few. A null is a gap.
   * @type {(color: string, points: (number[] | null)[], hasDots?: boolean) => void}
   */
  line(color, points, hasDots = true) {
    this.pen.beginPath();
    points.forEach((point, index) => {
      if (point) this.pen[points[index - 1] ? "lineTo" : "moveTo"](point[0], point[1]);
    });
    this.pen.strokeStyle = this.color(color);
    this.pen.lineWidth = 1.5;
    this.pen.stroke();
    for (const point of hasDots && points.length < 500 ? points : [])
      if (point) this.box(color, point[0] - 1.5, point[1] - 1.5, 3, 3);
  }

  /** @param {string} text */
  measure(text) {
    return this.pen.measureText(text).width;
  }

  /**
   * Writes as much of the text as fits.
   * @type {(color: string, text: string, x: number, y: number, room?: number) => void}
   */
  label(color, text, x, y, room = Infinity) {
    const width = this.measure(text);
    if (width > room) {
      let length = Math.floor((text.length * room) / width);
      while (length > 1 && this.measure(text.slice(0, length) + "…") > room) length--;
      if (length < 3) return;
      text = text.slice(0, length).replace(/[\ud800-\udbff]$/, "") + "…";
    }
    this.pen.fillStyle = this.color(color);
    this.pen.fillText(text, x, y);
  }
}
