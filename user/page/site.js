// What a page does when `lull watch` serves it: it links to the others, and says how old it is.

const ASK_EVERY_MS = 5000;
const isOfRun = /\/jvm\/[^/]+\/[^/]+\/[^/]+$/.test(location.pathname);
const siteToken = new URLSearchParams(location.search).get("token");
// Ages go by the server's clock, which set the times.
let serverAheadMs = 0;

/** @param {string} path Relative, for a proxy that serves lull below a path. */
const siteUrl = path => path + (siteToken ? `?token=${encodeURIComponent(siteToken)}` : "");

function showTimesAsAges() {
  for (const time of document.querySelectorAll("time")) {
    const seconds = Math.round((Date.now() + serverAheadMs - Date.parse(time.dateTime)) / 1000);
    time.title = time.dateTime;
    const age = seconds < 60 ? `${Math.max(seconds, 0)} s` : showDuration(seconds * 1e9);
    time.textContent = `${age} ago`;
  }
}

/**
 * Asks for a URL again and again, for as long as the page is in view.
 * @type {(url: string, method: string, onAnswer: (response: Response) => unknown) => void}
 */
function keepAsking(url, method, onAnswer) {
  const since = element("time", { dateTime: new Date().toISOString() });
  const reason = element("span");
  const silence = element("p", { id: "silence", className: "card", hidden: true });
  silence.role = "alert";
  silence.append(element("strong", {}, reason), " It last did ", since, ", so this page is old.");
  document.querySelector("main")?.before(silence);

  async function ask() {
    const response = await fetch(url, { method, signal: AbortSignal.timeout(2 * ASK_EVERY_MS) });
    if (!response.ok) throw new Error(` (status ${response.status})`, { cause: response });
    const ahead = Date.parse(response.headers.get("Date") ?? "") - Date.now();
    serverAheadMs = Math.abs(ahead) > 2000 ? ahead : 0;
    since.dateTime = new Date(Date.now() + serverAheadMs).toISOString();
    await onAnswer(response);
  }

  async function turn() {
    try {
      if (!document.hidden) await ask();
      silence.hidden ||= !document.hidden;
    } catch (error) {
      const status = error instanceof Error && error.cause ? error.message : "";
      reason.textContent = `lull is not answering${status}.`;
      silence.hidden = false;
    }
    showTimesAsAges();
    setTimeout(turn, ASK_EVERY_MS);
  }

  setTimeout(turn, method === "HEAD" ? 0 : ASK_EVERY_MS);
  setInterval(showTimesAsAges, 1000);
  showTimesAsAges();
}

function showSiteLinks() {
  const links = element("nav", { className: "small" });
  links.append(element("a", { href: siteUrl("../../../") }, "All JVMs"));
  if (!location.pathname.endsWith("/history"))
    links.append(element("a", { href: siteUrl("history") }, "History"));
  if (isOfRun) document.body.prepend(links);
  return links;
}

/**
 * A page of the latest capture gives way to the next, unless the reader has begun to use it.
 * @param {string | null} time
 */
function joinSiteAsCapture(time) {
  const links = showSiteLinks();
  const newer = element("a", { href: location.href, hidden: true }, "Show the newer capture");
  const isLatest = /\/(last|live)$/.test(location.pathname);
  /** @type {string | null} */
  let version = null;
  let isInUse = false;
  if (time) links.append(quiet("Captured ", element("time", { dateTime: time })));
  links.append(newer);
  for (const kind of ["pointerdown", "keydown", "wheel"])
    addEventListener(kind, () => (isInUse = true));
  keepAsking(isLatest ? location.href : "../../../healthz", "HEAD", response => {
    version ??= response.headers.get("ETag");
    newer.hidden = version === response.headers.get("ETag");
    if (!newer.hidden && !isInUse) location.reload();
  });
}
