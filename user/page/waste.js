// What `--by waste` adds to the page of a capture: see put_waste() in html.c.

const FIRST_WASTE = 6;

/** @typedef {{words: string, cure: string, bytes: number}} Waste */

/** @type {(all: Waste[], wholeBytes: number) => void} */
function showWaste(all, wholeBytes) {
  const total = sum(all, waste => waste.bytes);
  /** @type {Column<Waste>[]} */
  const columns = [
    {
      title: "Field, and what to change",
      show: ({ words, cure }) => findingCell([element("strong", {}, ...breakable(words))], cure),
    },
    { title: "Saves", show: waste => sizeCell(showSize(waste.bytes), 0) },
    wideColumn({ title: "Share", show: waste => shareBar(waste.bytes, wholeBytes) }),
  ];
  byId("waste-meaning").textContent = `${showSize(total)} in all, ${showShare(total, wholeBytes)}`;
  showFirstRows(new Table("waste", columns), all, FIRST_WASTE, "more-waste");
  reveal("waste-section");
}
