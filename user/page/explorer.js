/**
 * @typedef {object} Choice One row of a table, to which the graph is narrowed.
 * @property {"class" | "owner"} kind
 * @property {string} name
 * @property {number} [index] Of an owner, since two can have one name.
 *
 * @typedef {object} Graph
 * @property {string} title
 * @property {Frame} root
 * @property {Scheme} scheme
 * @property {(Node | string)[]} [remark]
 *
 * @typedef {object} GraphView
 * @property {string} name
 * @property {(selection: Choice) => boolean} canNarrow
 * @property {(selection: Choice | null) => Graph} build
 *
 * @typedef {{view: string, selection: Choice | null, zoom: string[]}} Place
 */

/** The section with the flame graph: its view, its selection and its zoom, which Back undoes. */
class Explorer {
  /** @type {Choice | null} */
  selection = null;

  /**
   * @param {GraphView[]} views
   * @param {string} firstView
   */
  constructor(views, firstView) {
    this.views = views;
    this.view = views.find(view => view.name === firstView) ?? views[0];
    this.graph = this.view.build(null);
    reveal("flame-section");
    this.flame = new Flame(this.graph.root, this.graph.scheme, replaces => this.record(replaces));
    this.buttons = views.map(({ name }) =>
      element(
        "button",
        { type: "button", onclick: () => this.go(name, this.selection) },
        name[0].toUpperCase() + name.slice(1).replace("-", " "),
      ),
    );
    byId("views").append(...this.buttons);
    byId("views").hidden = views.length < 2;
    byId("flame-all").onclick = () => this.showAll();
    addEventListener("keydown", event => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      byId("search").focus();
    });
    this.flame.canvas.addEventListener(
      "keydown",
      event => {
        if (event.key !== "Escape" || !this.selection || this.flame.zoomed.parent) return;
        event.stopImmediatePropagation();
        this.showAll();
      },
      { capture: true },
    );
    this.home = { view: this.view.name, selection: null, zoom: [] };
    addEventListener("popstate", () => this.show(history.state ?? this.home));
    this.show(history.state ?? this.home);
    this.record(true);
  }

  /**
   * After a reload the file may be another, so any part of the place may be gone.
   * @param {Place} place
   */
  show({ view: name, selection: wanted, zoom = [] }) {
    const view = this.views.find(it => it.name === name) ?? this.view;
    const selection = wanted && view.canNarrow(wanted) ? wanted : null;
    if (view !== this.view || JSON.stringify(selection) !== JSON.stringify(this.selection))
      this.graph = view.build(selection);
    this.view = view;
    this.selection = selection;
    const { title, root, scheme, remark = [] } = this.graph;
    this.buttons.forEach((button, i) => (button.ariaPressed = String(this.views[i] === view)));
    byId("flame-title").textContent = title;
    byId("flame-remark").replaceChildren(...remark);
    byId("flame-all").hidden = !selection;
    let zoomed = root;
    for (const key of zoom) zoomed = zoomed.children.find(child => child.key === key) ?? zoomed;
    this.flame.show(root, scheme, zoomed);
  }

  /** @param {boolean} replaces */
  record(replaces) {
    const zoom = this.flame.zoomed.path().map(frame => frame.key);
    remember({ view: this.view.name, selection: this.selection, zoom }, replaces);
  }

  /** @type {(view: string, selection: Choice | null) => void} */
  go(view, selection) {
    this.show({ view, selection, zoom: [] });
    this.record(false);
  }

  showAll() {
    this.go(this.home.view, null);
    this.flame.canvas.focus({ preventScroll: true });
  }

  /**
   * Narrows the graph, in the view named if it can show the selection, and brings it into sight.
   * @type {(selection: Choice, preferred?: string) => void}
   */
  select(selection, preferred) {
    const candidates = [
      ...this.views.filter(it => it.name === preferred),
      this.view,
      ...this.views,
    ];
    inputById("search").value = "";
    this.go((candidates.find(it => it.canNarrow(selection)) ?? this.view).name, selection);
    this.flame.canvas.focus({ preventScroll: true });
    const { top, height } = byId("flame-section").getBoundingClientRect();
    scrollBy(0, top - clamp(top, 0, innerHeight - height));
  }
}
