function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  byId("theme").textContent = isDark ? "Light" : "Dark";
  byId("theme").onclick = () => setTheme(!isDark);
  dispatchEvent(new Event("themechange"));
}

function showJvm({ kind, time, jvm, quality }) {
  const name = jvm.main ?? "Class histogram",
    uptime = Date.parse(time) - Date.parse(jvm.start_time);
  const facts = [
    jvm.pid && `pid ${jvm.pid}`,
    jvm.container && `container ${jvm.container.slice(0, 12)}`,
    jvm.version && `JDK ${jvm.version}`,
    jvm.collector,
    uptime >= 0 && `up ${showDuration(uptime * 1e6)}`,
    time && `${time.slice(0, 19).replace("T", " ")} UTC`,
    quality?.duration_ns && `read in ${showDuration(quality.duration_ns)}`,
    quality?.collections_during && `across ${plural(quality.collections_during, "collection")}`,
  ];
  document.title = `${name}: ${kind === "events" ? "collections" : "heap"} · lull`;
  byId("title").textContent = jvm.main ?? (kind === "events" || jvm.collector ? "JVM" : name);
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  for (const [flag, value] of Object.entries(jvm.flags)) {
    reveal("flags-section");
    byId("flags").append(
      element("li", {}, element("span", { className: "quiet" }, `${flag} `), String(value)),
    );
  }
}

/** The first line is an object. Each other is a list that starts with its kind. */
function readData() {
  const lines = byId("data").textContent.split("\n").slice(1, -1),
    records = {};
  const clean = value => (typeof value === "string" ? printable(value) : value);
  for (const line of lines.slice(1)) {
    const record = JSON.parse(line);
    (records[record[0]] ??= []).push(record.slice(1).map(clean));
  }
  return [JSON.parse(lines[0], (_, value) => clean(value)), records];
}

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
darkScheme.onchange = () => setTheme(darkScheme.matches);
setTheme(darkScheme.matches);

addEventListener("DOMContentLoaded", () => {
  const [head, records] = readData();
  showJvm(head);
  if (head.kind === "events") showEvents(records);
  else if (records.names) showCapture(head, records);
  else showQuality(false, "This file is cut short.", "Copy it again.");
});
