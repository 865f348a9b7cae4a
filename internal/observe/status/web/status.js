// Keeps the page live: fetches it again, and swaps in the parts that changed.

const PAUSE_MS = 1000;
const PATIENCE_MS = 10000;

/** @returns {Promise<Document>} */
async function fetchPage() {
  const response = await fetch(location.pathname + location.search, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok || !page.getElementById("reason")) {
    throw new Error("the answer is not the status page");
  }
  return page;
}

/**
 * Leaves alone a part that someone is copying from, or has tabbed into.
 * @param {Element} part
 * @returns {boolean}
 */
function isInUse(part) {
  const selection = document.getSelection();
  const isSelected = selection !== null && !selection.isCollapsed && selection.containsNode(part, true);
  return isSelected || part.querySelector(":focus-visible") !== null;
}

/**
 * @param {Document} page
 * @returns {void}
 */
function show(page) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part) && !isInUse(part)) {
      part.replaceWith(fresh);
    }
  }
}

/** @returns {Promise<void>} */
async function refresh() {
  if (!document.hidden) {
    const lost = await fetchPage().then(show).then(() => false, () => true);
    document.getElementById("lost")?.toggleAttribute("hidden", !lost);
  }
  setTimeout(refresh, PAUSE_MS);
}

setTimeout(refresh, PAUSE_MS);
