/**
 * See export/history_charts.c. Times are in ms since 1970.
 * @typedef {[number, number | null]} Reading
 * @typedef {object} LineData
 * @property {number} from
 * @property {number} to
 * @property {number | null} limit
 * @property {boolean} counts Else the figures are bytes.
 * @property {{label: string, points: Reading[]}[]} lines
 */

const LINES_HEIGHT = 190;
const LINES_LEFT = 66;
const LINES_STEPS = 4;

/**
 * Puts an unknown reading where many are missing. Readings thin out with age, so a wait is measured
 * against those around it.
 * @type {(points: Reading[]) => Reading[]}
 */
function withGaps(points) {
  const waits = points.slice(1).map(([time], index) => time - points[index][0]);
  return points.flatMap((point, index) => {
    const near = waits.filter((_, at) => at !== index && Math.abs(at - index) <= 3);
    const isGap = near.length > 1 && waits[index] > Math.max(5 * Math.max(...near), 10_000);
    return isGap ? [point, [point[0], null]] : [point];
  });
}

/** Sizes or counts over time. */
class LineChart extends Chart {
  /** @param {HTMLElement} canvas */
  constructor(canvas) {
    super(canvas.id);
    /** @type {LineData} */
    this.data = JSON.parse(canvas.dataset.lines ?? "");
    const { lines, limit, counts } = this.data;
    const most = largest(lines, line => largest(line.points, point => point[1] ?? 0));
    // A limit far above would flatten the lines.
    const top = Math.max(limit && limit < 3 * most ? limit : 0, most, counts ? 8 : 1024);
    const step = 2 ** (Math.floor(Math.log2(top / LINES_STEPS)) - 1);
    this.top = LINES_STEPS * step * Math.ceil(top / LINES_STEPS / step);
    this.show = counts ? showCount : showSize;
  }

  /** @param {number} time */
  xOf(time) {
    const { from, to } = this.data;
    return LINES_LEFT + ((time - from) / (to - from || 1)) * (this.width - LINES_LEFT - 4);
  }

  /** @param {number} figure */
  yOf(figure) {
    return 10 + (LINES_HEIGHT - 34) * (1 - figure / this.top);
  }

  paintAxes() {
    const { from, to, limit } = this.data;
    for (let step = 0; step <= LINES_STEPS; step++) {
      const figure = (this.top * step) / LINES_STEPS;
      const text = this.show(figure);
      this.box("line", LINES_LEFT, Math.round(this.yOf(figure)), this.width, 1);
      this.label("quiet", text, LINES_LEFT - 6 - this.measure(text), this.yOf(figure));
    }
    const [first, last] = [from, to].map(time => new Date(time).toISOString().replace("T", " "));
    const [start, end] = to - from > 12 * 3600e3 ? [5, 16] : [11, 19];
    const right = `${last.slice(start, end)} UTC`;
    this.label("quiet", first.slice(start, end), LINES_LEFT, LINES_HEIGHT - 8);
    this.label("quiet", right, this.width - this.measure(right), LINES_HEIGHT - 8);
    if (!limit || limit > this.top) return;
    this.box("warn", LINES_LEFT, Math.round(this.yOf(limit)), this.width, 1);
    this.label("warn", "limit", LINES_LEFT + 4, this.yOf(limit) + 10);
  }

  paint() {
    this.clear(LINES_HEIGHT);
    this.paintAxes();
    this.data.lines.forEach(({ points }, index) =>
      this.line(
        `c${index}`,
        withGaps(points).map(([time, figure]) =>
          figure === null ? null : [this.xOf(time), this.yOf(figure)],
        ),
      ),
    );
  }

  /** @param {number} x */
  tipAt(x) {
    /** @param {Reading} point */
    const distance = point => Math.abs(this.xOf(point[0]) - x);
    const rows = this.data.lines.flatMap(({ label, points }) => {
      const near = points.reduce((best, each) => (distance(each) < distance(best) ? each : best));
      return near[1] === null || distance(near) > 30
        ? []
        : [{ time: near[0], text: `${printable(label)}: ${this.show(near[1])}` }];
    });
    if (!rows.length) return null;
    return [new Date(rows[0].time).toISOString(), ...rows.map(row => row.text)];
  }
}
