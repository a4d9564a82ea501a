function shareBar(part, whole) {
  const bar = element("span");
  bar.style.width = `${(100 * part) / (whole || 1)}%`;
  return element(
    "span",
    { className: "share" },
    element("span", {}, bar),
    element("span", {}, showShare(part, whole)),
  );
}

/** A column has a title, show(item) for its cell, and key(item) if the table can be sorted by it. */
class Table {
  constructor(id, columns, sortedBy = null) {
    this.columns = columns;
    this.body = element("tbody");
    this.limit = Infinity;
    this.headings = columns.map((column, index) =>
      element(
        "th",
        { scope: "col" },
        !column.key
          ? column.title
          : element("button", { type: "button", onclick: () => this.sortBy(index) }, column.title),
      ),
    );
    byId(id).append(element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    this.sortedBy = sortedBy;
    this.descending = true;
  }

  sortBy(index) {
    this.descending = index === this.sortedBy ? !this.descending : index > 0;
    this.sortedBy = index;
    this.show(this.items);
  }

  show(items) {
    const key = this.columns[this.sortedBy]?.key,
      sign = this.descending ? -1 : 1;
    this.items = items;
    if (key) items = [...items].sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
    this.headings.forEach((heading, index) => {
      if (index === this.sortedBy)
        heading.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
      else heading.removeAttribute("aria-sort");
    });
    this.body.replaceChildren(
      ...items
        .slice(0, this.limit)
        .map(item =>
          element("tr", {}, ...this.columns.map(column => element("td", {}, column.show(item)))),
        ),
    );
  }
}

const figureColumn = (title, key, show) => ({ title, key, show: item => show(key(item)) });
