"use strict";
// Names come from the JVM under study: they go into the page as text nodes, never as markup.

const byId = id => document.getElementById(id);
const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);
const largest = (items, figure) => items.reduce((most, item) => Math.max(most, figure(item)), 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function reveal(id) {
  byId(id).hidden = false;
  return byId(id);
}

/** Spells out the characters that are invisible, or that would reorder the text around them. */
const printable = text =>
  text.replace(
    /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    character => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"),
  );

const showCount = count => count.toLocaleString("en-US");
const plural = (count, one, many = one + "s") => `${showCount(count)} ${count === 1 ? one : many}`;

function showSize(bytes) {
  if (bytes === null) return "unknown";
  if (bytes < 1000) return `${Math.round(bytes)} B`;
  let unit = 0;
  for (bytes /= 1024; bytes >= 999.95; bytes /= 1024) unit++;
  return `${bytes.toFixed(1)} ${"KMGTPE"[unit]}iB`;
}

function showShare(part, whole) {
  if (!whole || part === null) return "–";
  if (part === whole) return "100%";
  const percent = (100 * part) / whole;
  return part && percent < 0.05
    ? "<0.1%"
    : `${(part < whole ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

function showDuration(ns) {
  const seconds = ns / 1e9,
    minutes = Math.floor(seconds / 60),
    hours = Math.floor(minutes / 60);
  if (ns < 999500) return `${Math.round(ns / 1e3)} µs`;
  if (ns < 999.5e6) return `${(ns / 1e6).toPrecision(3)} ms`;
  if (!minutes) return `${seconds.toFixed(1)} s`;
  if (!hours) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return hours < 24
    ? `${hours} h ${minutes % 60} min`
    : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** As with --focus, a name matches if it contains the text, or if the text as a regex does. */
function matcher(text) {
  const literal = text.toLowerCase();
  let regex = null;
  try {
    regex = new RegExp(text, "i");
  } catch {
    // Half-typed: the literal match stands in.
  }
  return name => name.toLowerCase().includes(literal) || Boolean(regex?.test(name));
}

function swatch(color) {
  const node = element("span", { className: "swatch" });
  node.style.background = `var(--${color})`;
  return node;
}

function addTile(label, figure, remark = "") {
  byId("tiles").append(
    element(
      "div",
      {},
      element("dt", {}, label),
      element("dd", {}, figure),
      element("dd", {}, remark),
    ),
  );
}

function showQuality(isSound, verdict, explanation, notes = []) {
  const card = reveal("quality");
  card.classList.toggle("doubtful", !isSound);
  card.append(element("p", {}, element("strong", {}, verdict), " ", explanation));
  for (const note of notes) card.append(element("p", {}, note));
}

/** Shows lines beside the pointer, or with none hides them. */
function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.map(line => element("p", {}, line)));
  tip.style.left = tip.style.top = 0;
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = `${clamp(event.clientX + 14, 0, document.documentElement.clientWidth - width - 4)}px`;
  tip.style.top = `${event.clientY + (event.clientY + height + 22 > innerHeight ? -height - 10 : 18)}px`;
}

/**
 * A canvas that paints itself again when its width, its focus or the theme changes. A subclass has
 * paint(width), tipAt(x, y) and onKey(key), which returns false for a key that it does not use.
 */
class Chart {
  constructor(id) {
    this.canvas = byId(id);
    this.pen = this.canvas.getContext("2d");
    new ResizeObserver(
      () => this.canvas.clientWidth !== this.width && requestAnimationFrame(() => this.draw()),
    ).observe(this.canvas);
    addEventListener("themechange", () => this.draw());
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

  draw() {
    const style = getComputedStyle(this.canvas),
      known = {};
    this.color = name => (known[name] ??= style.getPropertyValue(`--${name}`));
    this.font = `12px ${style.fontFamily}`;
    this.hasFocus = this.canvas.matches(":focus-visible");
    this.width = this.canvas.clientWidth;
    this.paint(this.width);
  }

  clear(height) {
    this.canvas.style.height = `${height}px`;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = this.font;
    this.pen.textBaseline = "middle";
  }

  box(color, x, y, width, height, alpha = 1) {
    this.pen.globalAlpha = alpha;
    this.pen.fillStyle = this.color(color);
    this.pen.beginPath();
    this.pen.roundRect(x, y, width, height, width > 8 ? 3 : 0);
    this.pen.fill();
    this.pen.globalAlpha = 1;
  }

  outline(x, y, width, height) {
    this.pen.strokeStyle = this.color("text");
    this.pen.lineWidth = 2;
    this.pen.strokeRect(x + 1, y + 1, Math.max(width - 2, 1), height - 2);
  }

  measure(text) {
    return this.pen.measureText(text).width;
  }

  /** Writes as much of the text as fits. */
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
