// @ts-nocheck: this file has no types.
const TRACK_HEIGHT = 28;
const GRAPH_HEIGHT = 110;
const AXIS_HEIGHT = 24;
const SHORTEST_VIEW_NS = 2000;

/** Collections and phases on a track each, above graphs of the heap and the pages. Times are ns. */
class Timeline extends Chart {
  constructor(spans, heap, pages, length) {
    super("timeline");
    Object.assign(this, { spans, heap, pages, length, selected: null });
    this.tracks = [...new Map(spans.map(span => [span.track, span.isCollection]))]
      .sort(([a, aFirst], [b, bFirst]) => bFirst - aFirst || a.localeCompare(b))
      .map(([name]) => name)
      .slice(0, 32);
    this.canvas.onpointerdown = event => {
      this.drag = [event.offsetX, event.offsetX];
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.addEventListener("pointermove", event => {
      if (!this.drag) return;
      this.drag[1] = event.offsetX;
      this.draw();
    });
    this.canvas.onpointercancel = () => (this.drag = null);
    this.canvas.onpointerup = event => this.drag && this.endDrag(event);
    byId("timeline-reset").onclick = () => {
      this.onKey("Escape");
      this.record();
      this.canvas.focus();
    };
    this.canvas.addEventListener("keyup", () => this.record());
    addEventListener("popstate", () => this.restore());
    this.restore();
    this.record(true);
  }

  record(replaces = false) {
    remember({ from: this.from, to: this.to }, replaces);
  }

  restore() {
    this.zoom(history.state?.from ?? 0, history.state?.to ?? this.length);
    this.draw();
  }

  endDrag(event) {
    const [from, to] = this.drag.sort((a, b) => a - b),
      span = this.spanAt(event.offsetX, event.offsetY);
    this.drag = null;
    if (to - from > 4) this.zoom(this.timeAt(from), this.timeAt(to));
    else if (span) this.zoomTo(span);
    this.record();
    this.draw();
  }

  zoom(from, to) {
    const length = Math.min(Math.max(to - from, SHORTEST_VIEW_NS), this.length);
    this.from = clamp(from, 0, this.length - length);
    this.to = this.from + length;
  }

  zoomTo(span) {
    this.selected = span;
    this.zoom(span.begin - span.length / 4, span.end + span.length / 4);
  }

  xOf(time) {
    return this.left + ((time - this.from) / (this.to - this.from)) * (this.width - this.left);
  }

  timeAt(x) {
    return this.from + ((x - this.left) / (this.width - this.left)) * (this.to - this.from);
  }

  paintAxis(height) {
    const wanted = ((this.to - this.from) * 110) / (this.width - this.left),
      power = 10 ** Math.floor(Math.log10(wanted));
    const step = power * [1, 2, 5, 10].find(factor => factor * power >= wanted);
    const decimals = clamp(9 - Math.floor(Math.log10(step)), 0, 9);
    for (let tick = Math.ceil(this.from / step); tick * step <= this.to; tick++) {
      const x = Math.round(this.xOf(tick * step));
      this.box("line", x, 0, 1, height);
      this.label(
        "quiet",
        `${((tick * step) / 1e9).toFixed(decimals)} s`,
        x + 5,
        9,
        this.width - x - 5,
      );
    }
  }

  paintTrack(track, y) {
    let painted = -1;
    this.label("text", track, 0, y + TRACK_HEIGHT / 2, this.left - 10);
    for (const span of this.spans) {
      if (span.track !== track || span.end < this.from || span.begin > this.to) continue;
      const x = Math.max(this.xOf(span.begin), this.left);
      const width = Math.max(Math.min(this.xOf(span.end), this.width) - x, 2);
      if (x + width < painted + 0.5 && span !== this.selected) continue;
      painted = x + width;
      this.box(span.color, x, y + 3, width, TRACK_HEIGHT - 6);
      if (width > 60)
        this.label(
          "on-color",
          `${span.cause ?? span.name}, ${showDuration(span.length)}`,
          x + 6,
          y + TRACK_HEIGHT / 2,
          width - 12,
        );
      if (span === this.selected) this.outline(x - 2, y + 1, width + 4, TRACK_HEIGHT - 2);
    }
  }

  /** Paints a graph's frame and key, and returns the function from bytes to y. */
  paintGraph(top, most, series) {
    const bottom = top + GRAPH_HEIGHT - 4,
      yOf = bytes => bottom - (bytes / (most || 1)) * (GRAPH_HEIGHT - 30);
    series.forEach(([color, name], index) => {
      this.box(color, 0, top + 41 + 20 * index, 10, 10);
      this.label("text", name, 16, top + 46 + 20 * index, this.left - 26);
    });
    this.box("line", this.left, bottom, this.width, 1);
    this.box("line", this.left, Math.round(yOf(most)), this.width, 1);
    this.label("quiet", showSize(most), this.left - 8 - this.measure(showSize(most)), yOf(most));
    return yOf;
  }

  paintHeap(top) {
    const most = largest(this.heap, point => Math.max(point.used, point.committed));
    const yOf = this.paintGraph(top, most, [
      ["quiet", "heap committed"],
      ["c0", "used after collection"],
    ]);
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(this.left, top, this.width, GRAPH_HEIGHT);
    this.pen.clip();
    for (const [color, key] of [
      ["quiet", "committed"],
      ["c0", "used"],
    ]) {
      const points = this.heap.map(point =>
        point[key] === null ? null : [this.xOf(point.time), yOf(point[key])],
      );
      this.line(color, points, key === "used");
    }
    this.pen.restore();
  }

  paintPages(top) {
    this.bars = new Map();
    for (const [time, freed, relocated] of this.pages) {
      if (time < this.from || time > this.to) continue;
      const x = Math.min(Math.floor(this.xOf(time) / 6) * 6, this.width - 6),
        bar = this.bars.get(x) ?? [0, 0];
      this.bars.set(x, [bar[0] + freed, bar[1] + relocated]);
    }
    const most = largest([...this.bars.values()], bar => Math.max(...bar));
    const yOf = this.paintGraph(top, most, [
      ["c1", "pages freed"],
      ["c2", "pages relocated"],
    ]);
    for (const [x, bar] of this.bars)
      bar.forEach((bytes, index) =>
        this.box(`c${1 + index}`, x + 3 * index, yOf(bytes), 3, yOf(0) - yOf(bytes)),
      );
  }

  paint(width) {
    this.left = Math.min(170, width / 3);
    this.heapTop = AXIS_HEIGHT + this.tracks.length * TRACK_HEIGHT;
    this.pagesTop = this.heapTop + (this.heap.length ? GRAPH_HEIGHT : 0);
    const height = this.pagesTop + (this.pages.length ? GRAPH_HEIGHT : 0);
    this.clear(height);
    this.paintAxis(height);
    this.tracks.forEach((track, index) =>
      this.paintTrack(track, AXIS_HEIGHT + index * TRACK_HEIGHT),
    );
    if (this.heap.length) this.paintHeap(this.heapTop);
    if (this.pages.length) this.paintPages(this.pagesTop);
    if (this.drag) this.box("accent", this.drag[0], 0, this.drag[1] - this.drag[0], height, 0.15);
    byId("timeline-reset").disabled = this.to - this.from >= this.length;
    byId("timeline-status").textContent =
      `Showing ${showDuration(this.to - this.from)}` +
      (this.selected ? `. ${this.describe(this.selected).join(": ")}` : "");
  }

  describe({ name, cause, begin, length }) {
    return [
      cause ? `${name} (${cause})` : name,
      `${showDuration(length)}, at ${(begin / 1e9).toFixed(3)} s`,
    ];
  }

  spanAt(x, y) {
    const track = this.tracks[Math.floor((y - AXIS_HEIGHT) / TRACK_HEIGHT)];
    const from = this.timeAt(x - 4),
      to = this.timeAt(x + 3);
    return x < this.left
      ? null
      : this.spans.find(span => span.track === track && span.begin <= to && span.end >= from);
  }

  tipAt(x, y) {
    if (y >= this.pagesTop) {
      const bar = this.bars?.get(Math.floor(x / 6) * 6);
      return bar ? ["Pages", `${showSize(bar[0])} freed, ${showSize(bar[1])} relocated`] : null;
    }
    if (y >= this.heapTop) {
      const point = x >= this.left && this.heap.findLast(it => it.time <= this.timeAt(x + 4));
      return point
        ? [
            `Heap at ${(point.time / 1e9).toFixed(3)} s`,
            `${showSize(point.used)} used, ${showSize(point.committed)} committed`,
          ]
        : null;
    }
    const span = this.spanAt(x, y);
    return span ? this.describe(span) : null;
  }

  onKey(key) {
    const length = this.to - this.from,
      step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[key];
    if (step && this.spans.length) {
      this.selected =
        this.spans[clamp(this.spans.indexOf(this.selected) + step, 0, this.spans.length - 1)];
      if (this.selected.begin < this.from || this.selected.begin > this.to)
        this.zoom(this.selected.begin - length / 4, this.selected.begin + (3 * length) / 4);
    } else if (factor) {
      const middle = this.selected?.begin ?? this.from + length / 2;
      this.zoom(middle - (factor * length) / 2, middle + (factor * length) / 2);
    } else if (key === "Enter" && this.selected) {
      this.zoomTo(this.selected);
    } else if (key === "Escape") {
      this.selected = null;
      this.zoom(0, this.length);
    } else {
      return false;
    }
  }
}

/** Adds up the spans of each name, and gives them a colour. */
function groupSpans(spans) {
  const groups = new Map();
  for (const span of spans) {
    if (!groups.has(span.name))
      groups.set(span.name, {
        name: span.name,
        color: `c${groups.size % 8}`,
        count: 0,
        total: 0,
        longest: 0,
      });
    const group = groups.get(span.name);
    group.count++;
    group.total += span.length;
    group.longest = Math.max(group.longest, span.length);
    span.color = group.color;
  }
  return [...groups.values()];
}

function showEventTiles(spans, pages, length, hasAllPauses) {
  const freed = sum(pages, batch => batch[1]);
  addTile("Traced for", showDuration(length));
  showPauseTiles(pausesAmong(spans, hasAllPauses), length, hasAllPauses);
  if (freed)
    addTile("Pages freed", showSize(freed), `${showSize((freed / length) * 1e9)} a second`);
}

/**
 * @param {{clock: string, all_pauses: boolean}} head
 * @param {number | null} lost null if the trace is cut short
 * @param {boolean} exited
 * @param {boolean} hasSpans
 */
function showEventQuality(head, lost, exited, hasSpans) {
  const notes = [
    ...(head.all_pauses
      ? []
      : [
          `The ${head.clock} clock does not see the pauses within a concurrent cycle. ` +
            "The uprobe clock does, but needs the JDK's debug symbols.",
        ]),
    ...(exited ? ["The JVM exited during the trace."] : []),
    ...(hasSpans ? [] : ["No collection took place in it."]),
  ];
  showQuality(
    lost === 0 && head.all_pauses,
    lost !== 0 ? "Incomplete." : head.all_pauses ? "Complete." : "Some pauses are unknown.",
    (lost === null
      ? "The trace was cut short."
      : lost
        ? `Lost when it was taken: ${plural(lost, "event")}.`
        : "No event was lost.") + " Only what both began and ended within the trace is shown.",
    notes,
  );
}

function showEvents(head, records) {
  const spans = (records.span ?? [])
    .map(([track, name, isCollection, cause, begin, end]) => ({
      track,
      name,
      isCollection,
      cause,
      begin,
      end,
      length: end - begin,
    }))
    .sort((a, b) => a.begin - b.begin);
  const heap = (records.heap ?? []).map(([time, used, committed]) => ({ time, used, committed }));
  const pages = records.pages ?? [],
    [end = 0, lost = null, exited] = records.summary?.[0] ?? [];
  const length = Math.max(
    end,
    largest(spans, span => span.end),
    SHORTEST_VIEW_NS,
  );
  const groups = groupSpans(spans);
  showEventTiles(spans, pages, length, head.all_pauses);
  showEventQuality(head, lost, exited, spans.length > 0);
  if (!spans.length && !pages.length) return;
  reveal("timeline-section");
  reveal("spans-section");
  const timeline = new Timeline(spans, heap, pages, length);
  showLongestPauses(pausesAmong(spans, head.all_pauses), pause => {
    timeline.zoomTo(pause);
    timeline.record();
    timeline.draw();
    timeline.canvas.focus();
  });
  new Table(
    "spans",
    [
      {
        title: "Name",
        key: group => group.name,
        show: group => element("span", {}, swatch(group.color), group.name),
      },
      figureColumn("Count", group => group.count, showCount),
      figureColumn("Total", group => group.total, showDuration),
      figureColumn("Mean", group => group.total / group.count, showDuration),
      figureColumn("Longest", group => group.longest, showDuration),
      { title: "Of the trace", show: group => shareBar(group.total, length) },
    ],
    2,
  ).show(groups);
}
