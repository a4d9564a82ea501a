"use strict";
// Names come from the JVM under study: they go into the page as text nodes, never as markup.

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const inputById = id => /** @type {HTMLInputElement} */ (byId(id));

/** @type {<T>(items: T[], figure: (item: T) => number) => number} */
const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);
/** @type {<T>(items: T[], figure: (item: T) => number) => number} */
const largest = (items, figure) => items.reduce((most, item) => Math.max(most, figure(item)), 0);
/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
/** @type {(parts: unknown[], separator: string) => string} */
const joinPresent = (parts, separator) => parts.filter(Boolean).join(separator);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** @param {(Node | string)[]} text */
const quiet = (...text) => element("span", { className: "quiet" }, ...text);

/** @param {string} name A line may then break after a dot in it, or before a dollar. */
const breakable = name =>
  (name.match(/\$?[^.$]*\.?/g) ?? []).flatMap(part => [part, element("wbr")]);

/** @param {string} id */
function reveal(id) {
  byId(id).hidden = false;
  return byId(id);
}

/**
 * Spells out the characters that are invisible, or that would reorder the text around them.
 * @param {string} text
 */
const printable = text =>
  text.replace(
    /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu,
    character => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"),
  );

/**
 * "static Shop.ORDERS" for "static com.example.Shop.ORDERS". A thread's name stays whole.
 * @param {string} name
 */
const withoutPackage = name =>
  name.startsWith("thread ") ? name : name.replace(/(^| )(?:[a-z_][\w$]*\.)+(?=[A-Z$])/, "$1");

/** @param {number} count */
const showCount = count => count.toLocaleString("en-US");
/** @type {(count: number, one: string, many?: string) => string} */
const plural = (count, one, many = one + "s") => `${showCount(count)} ${count === 1 ? one : many}`;

/** @param {number | null} bytes */
function showSize(bytes) {
  if (bytes === null) return "unknown";
  if (bytes < 1000) return `${Math.round(bytes)} B`;
  let unit = 0;
  for (bytes /= 1024; bytes >= 999.95; bytes /= 1024) unit++;
  return `${bytes.toFixed(1)} ${"KMGTPE"[unit]}iB`;
}

/** @type {(part: number | null, whole: number | null) => string} */
function showShare(part, whole) {
  if (!whole || part === null) return "–";
  if (part === whole) return "100%";
  const percent = (100 * part) / whole;
  return part && percent < 0.05
    ? "<0.1%"
    : `${(part < whole ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

/** @param {number} ns */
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

/**
 * As with --focus, a name matches if it contains the text, or if the text as a regex does.
 * @type {(text: string) => (name: string) => boolean}
 */
function matcher(text) {
  const literal = text.toLowerCase();
  /** @type {RegExp | null} */
  let regex = null;
  try {
    regex = new RegExp(text, "i");
  } catch {
    // Half-typed: the literal match stands in.
  }
  return name => name.toLowerCase().includes(literal) || Boolean(regex?.test(name));
}

/** @param {string} color */
function swatch(color) {
  const node = element("span", { className: "swatch" });
  node.style.background = `var(--${color})`;
  return node;
}

/** @type {(label: string, figure: string, remark?: string) => void} */
function addTile(label, figure, remark = "") {
  reveal("tiles").append(
    element(
      "div",
      {},
      element("dt", {}, label),
      element("dd", {}, figure),
      element("dd", {}, remark),
    ),
  );
}

/** @type {(isSound: boolean, verdict: string, explanation: string, notes?: string[]) => void} */
function showQuality(isSound, verdict, explanation, notes = []) {
  const card = reveal("quality");
  card.classList.toggle("doubtful", !isSound);
  card.append(element("p", {}, element("strong", {}, verdict), " ", explanation));
  for (const note of notes) card.append(element("p", {}, note));
}

/**
 * Records what a chart shows in the browser's history, so that Back returns to what it showed.
 * @type {(state: object, replaces?: boolean) => void}
 */
function remember(state, replaces = false) {
  if (JSON.stringify(state) === JSON.stringify(history.state)) return;
  if (replaces) history.replaceState(state, "");
  else history.pushState(state, "");
}
