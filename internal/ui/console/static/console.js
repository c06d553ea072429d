// Keeps the live parts of a page up to date, and guards against double clicks. Everything else works without it.
"use strict";

// A row of buttons stays as it is while one of them has the focus or the pointer, so that Stop
// cannot turn into Start under a finger.
const isAboutToBePressed = element => element.matches(".row") &&
  [...element.querySelectorAll("button, .button")].some(b => b === document.activeElement || b.matches(":hover"));
const buttonsOf = row => [...row.querySelectorAll("button, .button")]
  .map(b => `${b.textContent} ${b.getAttribute("href") ?? b.closest("form")?.getAttribute("action")}`).join("\n");
let heldBack = false;

// patch makes an element like its newer self while keeping its nodes, and with
// them the focus, the selection, open panels and whatever is being typed.
function patch(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep") || old.isEqualNode(next)) return;
  if (isAboutToBePressed(old) && buttonsOf(old) !== buttonsOf(next)) {
    heldBack = true;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, next);
}

// patchChildren pairs children by id, and those that have none by kind and order.
function patchChildren(old, next) {
  const keyed = parent => {
    const seen = new Map();
    return new Map([...parent.childNodes].map(node => {
      const kind = `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
      seen.set(kind, (seen.get(kind) ?? 0) + 1);
      return [`${seen.get(kind)} ${kind}`, node];
    }));
  };
  const had = keyed(old), wanted = keyed(next);
  for (const [key, node] of had) {
    if (!wanted.has(key)) node.remove();
  }
  // Elements that stay are not moved unless their order changes: moving one blurs it.
  let at = old.firstChild;
  for (const [key, node] of wanted) {
    const kept = had.get(key);
    if (kept) patch(kept, node);
    if (kept && kept === at) at = at.nextSibling;
    else old.insertBefore(kept ?? node, at);
  }
}

htmx.defineExtension("patch", {
  handleSwap(style, target, fragment) {
    if (style !== "patch") return false;
    heldBack = false;
    for (const next of fragment.querySelectorAll("[data-live]")) {
      const old = document.getElementById(next.id);
      if (old) patch(old, next);
    }
    // The server leaves the poller out once nothing more can change.
    if (!fragment.querySelector("#poll") && !heldBack) {
      target.remove();
      pause.hidden = true;
    }
    return [];
  },
});

let updated = new Date();
const pause = document.getElementById("pause");
const stale = document.getElementById("stale");
const paused = () => pause?.getAttribute("aria-pressed") === "true";

if (pause) {
  pause.hidden = false;
  pause.addEventListener("click", () => pause.setAttribute("aria-pressed", String(!paused())));
}

document.addEventListener("htmx:beforeRequest", event => {
  if (document.hidden || paused()) event.preventDefault();
});

// A button must not slide away, or another take its place, just before a click.
let aimed = 0;
document.addEventListener("pointermove", ({target}) => {
  aimed = target.closest?.("[data-live] :is(button, .button)") ? Date.now() : 0;
});
document.addEventListener("htmx:beforeSwap", ({detail}) => {
  if (Date.now() - aimed < 1000) detail.shouldSwap = false;
});

// Old figures must not pass for live ones.
document.addEventListener("htmx:afterRequest", ({detail}) => {
  if (detail.successful) updated = new Date();
  stale.hidden = Boolean(detail.successful);
  stale.lastElementChild.textContent = detail.xhr.status === 401
    ? "You have been signed out. Reload the page to sign in again."
    : `Sluice does not answer. This page shows the state at ${updated.toLocaleTimeString()}, and keeps trying.`;
});

// The second click of a double click must not send a form again. The server catches that too, but
// only for some forms, and only if both reach the same node.
const sentAt = new WeakMap();
document.addEventListener("submit", event => {
  if (Date.now() - (sentAt.get(event.target) ?? 0) < 2000) event.preventDefault();
  else sentAt.set(event.target, Date.now());
});

// If the session has ended, a correction waits for the sign-in on the node that got it; see drafts.go.
// The tab has a copy until the next page of a session, in case that comes from another node.
const editor = document.getElementById("editor");
const draftMissing = document.getElementById("draft-missing");
const draftKey = `draft ${location.pathname}`;
if (editor && draftMissing && sessionStorage.getItem(draftKey)) {
  editor.elements.payload.value = sessionStorage.getItem(draftKey);
  draftMissing.hidden = true;
  document.getElementById("draft-kept").hidden = false;
}
if (document.getElementById("menu")) {
  Object.keys(sessionStorage).filter(key => key.startsWith("draft ")).forEach(key => sessionStorage.removeItem(key));
}
editor?.addEventListener("submit", () => sessionStorage.setItem(draftKey, editor.elements.payload.value));

// On a phone the menu scrolls sideways, and must show where the person is.
const current = document.querySelector("#menu [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - current.parentElement.clientWidth / 3;
