const FIRST_ROWS = 20;

/** @type {(part: Figure, whole: Figure) => HTMLElement} */
function shareBar(part, whole) {
  const bar = element("span");
  bar.style.width = `${(100 * (part ?? 0)) / (whole || 1)}%`;
  return element(
    "span",
    { className: "share" },
    element("span", {}, bar),
    element("span", {}, showShare(part, whole)),
  );
}

/** @type {(onclick: () => void, ...label: (Node | string)[]) => HTMLElement} */
const linkButton = (onclick, ...label) =>
  element("button", { type: "button", title: "Show it in the flame graph", onclick }, ...label);

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Node | string} show
 * @property {(item: T) => any} [key] If the table can be sorted by the column.
 * @property {boolean} [isWide] If a narrow screen has no room for it.
 */

/** @template T */
class Table {
  limit = Infinity;
  descending = true;
  /** @type {T[]} */
  items = [];

  /**
   * @param {string} id
   * @param {Column<T>[]} columns
   */
  constructor(id, columns, sortedBy = -1) {
    this.columns = columns;
    this.body = element("tbody");
    this.headings = columns.map(({ title, key, isWide }, index) =>
      element(
        "th",
        { scope: "col", className: isWide ? "wide" : "" },
        key
          ? element("button", { type: "button", onclick: () => this.sortBy(index) }, title)
          : title,
      ),
    );
    byId(id).append(element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    this.sortedBy = sortedBy;
  }

  /** @param {number} index */
  sortBy(index) {
    this.descending = index === this.sortedBy ? !this.descending : index > 0;
    this.sortedBy = index;
    this.show(this.items);
  }

  /** @param {T[]} items */
  show(items) {
    const key = this.columns[this.sortedBy]?.key,
      sign = this.descending ? -1 : 1;
    this.items = items;
    if (key) items = [...items].sort((a, b) => sign * (+(key(a) > key(b)) - +(key(a) < key(b))));
    this.headings.forEach((heading, index) => {
      if (index === this.sortedBy)
        heading.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
      else heading.removeAttribute("aria-sort");
    });
    /** @param {T} item */
    const cells = item =>
      this.columns.map(({ show, isWide }) =>
        element("td", { className: isWide ? "wide" : "" }, show(item)),
      );
    this.body.replaceChildren(
      ...items.slice(0, this.limit).map(item => element("tr", {}, ...cells(item))),
    );
  }
}

/**
 * Shows the first rows of a table, and a button for the rest.
 * @type {<T>(table: Table<T>, rows: T[], first: number, buttonId: string) => void}
 */
function showFirstRows(table, rows, first, buttonId) {
  const button = inputById(buttonId);
  /** @param {boolean} showsAll */
  const update = showsAll => {
    table.limit = showsAll ? Infinity : first;
    table.show(rows);
    button.textContent = showsAll ? "Show fewer" : `Show all ${showCount(rows.length)}`;
    button.onclick = () => update(!showsAll);
  };
  button.hidden = rows.length <= first;
  update(false);
}

/** @type {<T, V>(title: string, key: (item: T) => V, show: (value: V) => string) => Column<T>} */
const figureColumn = (title, key, show) => ({ title, key, show: item => show(key(item)) });

/** @type {<T>(column: Column<T>) => Column<T>} */
const wideColumn = column => ({ ...column, isWide: true });

/**
 * The table of classes, with its filter. A click on a name calls `select`.
 * @param {Frame[]} classes
 * @param {Column<Frame>[]} columns
 * @param {(rows: Frame[]) => string} showTotal
 * @param {(name: string) => void} select
 */
function showClassTable(classes, columns, showTotal, select, sortedBy = 1) {
  /** @param {Frame} row */
  const nameCell = ({ name }) => {
    const simple = name.lastIndexOf(".") + 1;
    return linkButton(
      () => select(name),
      quiet(...breakable(name.slice(0, simple))),
      ...breakable(name.slice(simple)),
    );
  };
  const table = new Table(
    "classes",
    [{ title: "Class", key: row => row.name, show: nameCell }, ...columns],
    sortedBy,
  );
  /** @param {number} limit */
  const update = limit => {
    const test = matcher(inputById("filter").value.trim()),
      rows = classes.filter(row => test(row.name));
    table.limit = limit;
    table.show(rows);
    inputById("more").disabled = rows.length <= limit;
    byId("classes-status").textContent =
      `${plural(rows.length, "class", "classes")}: ${showTotal(rows)}`;
  };
  byId("filter").oninput = () => update(FIRST_ROWS);
  byId("more").onclick = () => update(table.limit + Math.min(4 * table.limit, 1000));
  reveal("classes-section");
  update(FIRST_ROWS);
}
