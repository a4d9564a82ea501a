const FIRST_OWNERS = 5;
/** Smaller owners would push the flame graph off the first screen. */
const LEAST_FIRST_SHARE = 0.01;

/**
 * @typedef {object} OwnerWords See html_owners.c.
 * @property {string} name
 * @property {string[]} fields
 * @property {string[]} steps The whole path.
 * @property {string} path
 * @property {string | null} entries
 *
 * @typedef {{bytes: number, native: number}} OwnerSize
 * @typedef {{count: number, clues: string[], facts: string, is_partial: boolean}} OwnerDetails
 * @typedef {OwnerWords & OwnerSize & OwnerDetails} Owner
 * @typedef {OwnerWords & {before: OwnerSize, after: OwnerSize}} OwnerChange
 * @typedef {{name: string, path: string, bytes: number}} DeadLoaders
 */

/** @param {OwnerWords & {native?: number}} owner Stands above its flame graph. */
function ownerRemark({ steps, fields, native }) {
  return [
    fields.length > 1 && `Held by ${fields.join(" and ")}`,
    steps.length && `Path: ${steps.map(withoutPackage).join(" > ")}`,
    native && `Its ${showSize(native)} outside the heap are not in this graph.`,
  ].flatMap(line => (line ? [element("p", {}, line)] : []));
}

/** @type {(heap: string, native: string | 0) => HTMLElement} */
const sizeCell = (heap, native) =>
  element(
    "div",
    {},
    element("p", {}, element("strong", {}, heap)),
    native ? element("p", { className: "native" }, `${native} native`) : "",
  );

/** @param {string | null} text Follows an owner's name, on its line if there is room. */
const entriesNote = text => (text ? [" ", element("span", { className: "entries" }, text)] : []);

/** @type {(headline: (Node | string)[], ...lines: string[]) => HTMLElement} */
const findingCell = (headline, ...lines) =>
  element(
    "div",
    {},
    element("p", {}, ...headline),
    ...lines.filter(Boolean).map(line => element("p", { className: "small quiet" }, line)),
  );

/** @type {<T>(table: Table<T>, rows: T[], notable?: number) => void} */
function showFirstOwners(table, rows, notable = rows.length) {
  showFirstRows(table, rows, clamp(notable, 1, FIRST_OWNERS), "more-owners");
  reveal("owners-section");
}

/** @type {(owners: Owner[], wholeBytes: number, explorer: Explorer) => void} */
function showOwners(owners, wholeBytes, explorer) {
  /** @param {Owner} owner */
  const nameCell = owner => {
    const { name, entries, count, bytes, native } = owner;
    const select = () => explorer.select({ kind: "owner", name, index: owners.indexOf(owner) });
    const each = count > 1 ? `, ${showSize((bytes + native) / count)} on average` : "";
    const what = owner.is_partial ? "the part in focus" : entries && entries + each;
    return findingCell(
      [linkButton(select, element("strong", {}, name)), ...entriesNote(what)],
      ...owner.clues,
      owner.facts,
      owner.path,
    );
  };
  /** @type {Column<Owner>[]} */
  const columns = [
    { title: "Owner", show: nameCell },
    {
      title: "Retained",
      show: it => sizeCell(showSize(it.bytes), it.native && showSize(it.native)),
    },
    wideColumn({ title: "Share", show: owner => shareBar(owner.bytes, wholeBytes) }),
  ];
  byId("owners-meaning").textContent = "and the memory that each keeps alive";
  const notable = owners.filter(it => it.bytes + it.native >= LEAST_FIRST_SHARE * wholeBytes);
  showFirstOwners(new Table("owners", columns), owners, notable.length);
}

/** @type {(groups: DeadLoaders[], owners: Owner[], wholeBytes: number) => void} */
function showDeadLoaders(groups, owners, wholeBytes) {
  /** @type {Column<DeadLoaders>[]} */
  const columns = [
    {
      title: "Dead class loaders, also counted under their owners",
      show: group => findingCell([element("strong", {}, group.name)], group.path),
    },
    { title: "Retained", show: group => sizeCell(showSize(group.bytes), 0) },
    wideColumn({ title: "Share", show: group => shareBar(group.bytes, wholeBytes) }),
  ];
  reveal("owners-section");
  reveal("dead-loaders");
  // They then explain the largest owner better than its fields do.
  if (2 * groups[0].bytes >= (owners[0]?.bytes ?? 0)) byId("owners").before(byId("dead-loaders"));
  new Table("dead-loaders", columns).show(groups);
}
