// The data at the end of the page: see html_page.h. Most keys are those of docs/files.md.

/**
 * @typedef {number | null} Figure
 * @typedef {Record<string, any[][] | undefined>} Records The lines of each kind, without the kind.
 *
 * @typedef {object} Jvm
 * @property {string | null} main
 * @property {string | null} container
 * @property {string | null} version
 * @property {string | null} collector
 * @property {string | null} start_time
 * @property {Figure} pid
 * @property {Record<string, number | boolean>} flags
 *
 * @typedef {object} Quality
 * @property {string | null} scope
 * @property {string | null} clock
 * @property {"hprof" | "core"} [source]
 * @property {boolean} complete
 * @property {boolean} approximate
 * @property {string[]} notes
 * @property {Figure} bytes_skipped
 * @property {Figure} duration_ns
 * @property {Figure} collections_during
 * @property {Figure} [collecting_percent]
 * @property {boolean} [has_values]
 * @property {number} sample_percent
 * @property {number} [sample_unseen_bytes]
 *
 * @typedef {Record<string, Figure> &
 *   Record<"resident" | "committed" | "unexplained", Record<string, Figure>>} Memory
 *
 * @typedef {object} Head
 * @property {"capture" | "events" | "diff"} kind
 * @property {string | null} time
 * @property {Jvm} jvm
 * @property {Quality} [quality]
 * @property {string | null} [clock] Of a trace.
 * @property {boolean} [is_served] By `lull watch`.
 *
 * @typedef {object} CaptureKeys
 * @property {string} view
 * @property {Quality} quality
 * @property {Record<"used" | "capacity" | "max_capacity" | "unreached_bytes", Figure>} heap
 * @property {{pattern: string, excluded_bytes: number} | null} focus
 * @property {{name: string, used: Figure}[]} generations
 * @property {Memory | null} memory
 * @property {string | null} pointer
 * @property {string | null} largest_unreached In words.
 * @property {{thread: string, frames: string[]} | null} out_of_memory
 *
 * @typedef {Head & CaptureKeys} CaptureHead
 */

/**
 * The first line is an object. Each other is a list that starts with its kind. Reading stops at a
 * line that is not whole.
 * @returns {{head: Head | undefined, records: Records}}
 */
function readData() {
  /** @type {(key: string, value: unknown) => unknown} */
  const clean = (_, value) => (typeof value === "string" ? printable(value) : value);
  /** @type {Records} */
  const records = {};
  const text = document.getElementById("data")?.textContent ?? "";
  let head;
  for (const line of text.split("\n").slice(1, -1)) {
    let value;
    try {
      // A reviver would make a tree's million numbers slow to read.
      value = line.startsWith('["tree"') ? JSON.parse(line) : JSON.parse(line, clean);
    } catch {
      break;
    }
    if (head) (records[value[0]] ??= []).push(value.slice(1));
    else head = value;
  }
  return { head, records };
}
