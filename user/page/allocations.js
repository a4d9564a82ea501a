// What `lull alloc` adds to the page of a capture: see html_allocations.c.

const FIRST_SITES = 6;

/**
 * @typedef {object} Allocations
 * @property {number} bytes
 * @property {number} instances
 * @property {number} duration_ns
 * @property {string} method In words.
 * @property {{bytes: number, collections: number, untried_bytes: number}} [live]
 *
 * @typedef {{words: string, callers: string, bytes: number, samples: number, age_ns: number}} Site
 */

/** @type {(bytes: number, allocations: Allocations) => string} */
const showRate = (bytes, { duration_ns: ns }) => `${showSize((bytes * 1e9) / ns)}/s`;

/** @type {(allocations: Allocations, hasOwners: boolean) => void} */
function showAllocationTiles(allocations, hasOwners) {
  const { bytes, instances, duration_ns: ns, live } = allocations;
  addTile("Allocates", showRate(bytes, allocations), `${showSize(bytes)} in ${showDuration(ns)}`);
  if (!live) addTile("Objects a second", showCount(Math.round((instances * 1e9) / ns)));
  else if (hasOwners) addTile("Of that, reachable", showSize(live.bytes));
  else addTile("Survived", showSize(live.bytes), `over ${plural(live.collections, "collection")}`);
  if (live?.untried_bytes)
    addTile("Not known yet", showSize(live.untried_bytes), "no collection has looked at it");
}

/** @type {(sites: Site[], allocations: Allocations, wholeBytes: number) => void} */
function showSites(sites, allocations, wholeBytes) {
  const { live } = allocations;
  /** @param {Site} site */
  const nameCell = ({ words, callers }) =>
    findingCell([element("strong", {}, ...breakable(words))], callers);
  /** @param {Site} site */
  const size = ({ bytes }) => sizeCell(live ? showSize(bytes) : showRate(bytes, allocations), 0);
  /** @type {Column<Site>[]} */
  const columns = [
    { title: "Site", show: nameCell },
    { title: live ? "Alive" : "Rate", show: size },
    wideColumn({ title: "Share", show: site => shareBar(site.bytes, wholeBytes) }),
    wideColumn({ title: "Samples", show: site => showCount(site.samples) }),
  ];
  if (live) columns.push(wideColumn({ title: "Age", show: site => showDuration(site.age_ns) }));
  byId("sites-meaning").textContent = live ? "that made what is alive" : "that allocate most";
  showFirstRows(new Table("sites", columns), sites, FIRST_SITES, "more-sites");
  reveal("sites-section");
}

/** @type {(allocations: Allocations, hasOwners: boolean) => string} */
const explainAllocations = ({ live, method }, hasOwners) =>
  joinPresent(
    [
      method,
      live && !hasOwners && "Some objects may have died since a collection last looked at them.",
    ],
    " ",
  );
