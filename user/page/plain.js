// The script of the pages that come as plain HTML: see export/markup.h.

/** @param {ParentNode} part */
function drawLineCharts(part) {
  for (const canvas of part.querySelectorAll("canvas")) new LineChart(canvas).draw();
}

/**
 * What the reader has chosen or selected stays as it is.
 * @param {Response} response
 */
async function renewParts(response) {
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const selection = getSelection();
  for (const part of document.querySelectorAll("main > [id]")) {
    const next = fresh.getElementById(part.id);
    const isInUse =
      part.querySelector(":checked, :focus-visible") ||
      (!selection?.isCollapsed && selection?.containsNode(part, true));
    if (!next || isInUse) continue;
    part.replaceWith(next);
    drawLineCharts(next);
  }
}

if (matchMedia("(prefers-color-scheme: dark)").matches)
  document.documentElement.dataset.theme = "dark";
addEventListener("DOMContentLoaded", () => {
  drawLineCharts(document);
  if (!("served" in document.documentElement.dataset)) return;
  showSiteLinks();
  keepAsking(location.href, "GET", renewParts);
});
