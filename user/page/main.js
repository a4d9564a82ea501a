/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  byId("theme").textContent = isDark ? "Light" : "Dark";
  byId("theme").onclick = () => setTheme(!isDark);
  dispatchEvent(new Event("themechange"));
}

/** @param {Omit<Head, "kind">} head */
function showFacts({ time, jvm, quality, clock = quality?.clock }) {
  const uptime = Date.parse(time ?? "") - Date.parse(jvm.start_time ?? "");
  return joinPresent(
    [
      jvm.pid && `pid ${jvm.pid}`,
      jvm.container && `container ${jvm.container.slice(0, 12)}`,
      jvm.version && `JDK ${jvm.version}`,
      jvm.collector,
      uptime >= 0 && `up ${showDuration(uptime * 1e6)}`,
      time && `${time.slice(0, 19).replace("T", " ")} UTC`,
      clock && `${clock} clock`,
      quality?.source && { hprof: "from a heap dump", core: "from a core" }[quality.source],
      quality?.duration_ns && `read in ${showDuration(quality.duration_ns)}`,
      quality?.collections_during && `across ${plural(quality.collections_during, "collection")}`,
    ],
    " · ",
  );
}

/** @param {Head} head */
function showJvm(head) {
  const { kind, jvm } = head;
  const isOfJvm = kind === "events" || jvm.collector || head.quality?.source;
  const name = jvm.main ?? (isOfJvm ? "JVM" : "Class histogram");
  const isOfAllocations = ["allocated", "surviving"].includes(head.quality?.scope ?? "");
  const captured = isOfAllocations ? "allocations" : "heap";
  const subject = { capture: captured, events: "collections", diff: "changes" }[kind];
  const when = head.is_served ? ` of pid ${jvm.pid} at ${head.time?.slice(11, 23)}` : "";
  document.title = `${name}: ${subject}${when} · lull`;
  byId("title").replaceChildren(...breakable(name));
  byId("facts").textContent = showFacts(head);
  for (const [flag, value] of Object.entries(jvm.flags)) {
    reveal("flags-section");
    byId("flags").append(element("li", {}, quiet(`${printable(flag)} `), String(value)));
  }
}

function showPage() {
  const { head, records } = readData();
  if (head) showJvm(head);
  if (head?.is_served) joinSiteAsCapture(head.time);
  // A part of a recording is of use, and its page says that it is one. A part of a heap misleads.
  if (head?.kind === "events") showEvents(head, records);
  else if (!head || !records.end) reveal("cut-short");
  else if (head.kind === "diff") showDiff(/** @type {DiffHead} */ (head), records);
  else showCapture(/** @type {CaptureHead} */ (head), records);
}

// The warning is there from the start, for a file that ends before this script does.
byId("cut-short").hidden = true;
byId("still-loading").hidden = true;
reveal("theme");

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
darkScheme.onchange = () => setTheme(darkScheme.matches);
setTheme(darkScheme.matches);
addEventListener("DOMContentLoaded", showPage);
