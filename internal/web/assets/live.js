// @ts-check
// Keeps the page up to date: fetches it again, and swaps each part marked
// data-live that has changed and is not in use. Every page works without this.

const everyMs = 3000;
const patienceMs = 10000;

/**
 * Whether swapping a part would take focus, a selection or a half-made decision.
 * @param {Element} part
 * @returns {boolean}
 */
function inUse(part) {
  const selection = getSelection();
  const selected = selection !== null && !selection.isCollapsed && selection.containsNode(part, true);
  const typed = [...part.querySelectorAll("input"), ...part.querySelectorAll("textarea")].some(
    (field) => field.type !== "checkbox" && field.value !== field.defaultValue,
  );
  return selected || typed || part.contains(document.activeElement) || part.querySelector("details[open]") !== null;
}

/**
 * @param {string} text
 * @param {"good" | "warn" | "bad"} tone
 * @returns {void}
 */
function showPulse(text, tone) {
  const pulse = document.getElementById("pulse");
  if (pulse) {
    pulse.textContent = text;
    pulse.className = `dot ${tone}`;
  }
}

/** @returns {Promise<void>} */
async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(patienceMs) });
  if (!reply.ok) {
    showPulse(reply.status === 401 ? "Logged out" : "Not updating", "bad");
    return;
  }
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  let held = false;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (!next || next.isEqualNode(part)) continue;
    if (inUse(part)) held = true;
    else part.replaceWith(next);
  }
  document.title = fresh.title;
  showPulse(held ? "Partly live" : "Live", held ? "warn" : "good");
}

/** @returns {Promise<void>} */
async function poll() {
  await refresh().catch(() => showPulse("Offline", "bad"));
  setTimeout(poll, document.hidden ? 10 * everyMs : everyMs);
}

document.addEventListener("visibilitychange", () => {
  if (!document.hidden) refresh().catch(() => showPulse("Offline", "bad"));
});

// A reload should not announce the last action again.
const address = new URL(location.href);
address.searchParams.delete("done");
address.searchParams.delete("retried");
history.replaceState(null, "", address);

showPulse("Live", "good");
setTimeout(poll, everyMs);
