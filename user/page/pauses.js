const LONGEST_PAUSES_SHOWN = 5;

/**
 * A collection or a phase. Times are nanoseconds since the start of the trace.
 * @typedef {object} Span
 * @property {string} name
 * @property {string | null} cause
 * @property {boolean} isCollection
 * @property {number} begin
 * @property {number} length
 */

/**
 * A clock that does not see all pauses gives CMS's concurrent sweep the name of its pauses.
 * @type {(spans: Span[], hasAll: boolean) => Span[]}
 */
const pausesAmong = (spans, hasAll) =>
  spans.filter(
    ({ isCollection, name }) =>
      isCollection &&
      !/ (Cycles|Concurrent Sweep)$/.test(name) &&
      (hasAll || name !== "ConcurrentMarkSweep"),
  );

/**
 * Unless the clock saw them all, the figures are lower bounds.
 * @type {(pauses: Span[], length: number, hasAll: boolean) => void}
 */
function showPauseTiles(pauses, length, hasAll) {
  const paused = sum(pauses, pause => pause.length),
    atLeast = hasAll ? "" : "at least ";
  if (!hasAll && !pauses.length) return addTile("Pauses", "unknown", "this clock cannot see them");
  addTile(
    "Pauses",
    atLeast + showCount(pauses.length),
    `${atLeast}${showDuration(paused)} in all, ${showShare(paused, length)} of the time`,
  );
  if (pauses.length)
    addTile(
      hasAll ? "Longest pause" : "Longest pause seen",
      showDuration(largest(pauses, pause => pause.length)),
      `mean ${showDuration(paused / pauses.length)}`,
    );
}

/**
 * A click on one calls `select`.
 * @type {(pauses: Span[], select: (pause: Span) => void) => void}
 */
function showLongestPauses(pauses, select) {
  /** @type {Column<Span>[]} */
  const columns = [
    {
      title: "Collection",
      show: pause =>
        element(
          "button",
          { type: "button", title: "Show it in the timeline", onclick: () => select(pause) },
          pause.name,
        ),
    },
    { title: "Cause", show: pause => pause.cause ?? quiet("unknown") },
    figureColumn("Took", pause => pause.length, showDuration),
    wideColumn({ title: "At", show: pause => `${(pause.begin / 1e9).toFixed(3)} s` }),
  ];
  if (!pauses.length) return;
  reveal("pauses-section");
  new Table("pauses", columns, 2).show(
    [...pauses].sort((a, b) => b.length - a.length).slice(0, LONGEST_PAUSES_SHOWN),
  );
}
