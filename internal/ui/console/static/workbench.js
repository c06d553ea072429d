// Runs the workbench's script while it is typed, and gives the path of a field that is clicked. Without this, Run does the first.
"use strict";

(() => {
  const bench = document.getElementById("bench");
  if (!bench) return;
  const [text, path, insert, outcome] = ["text", "path", "insert", "outcome"].map(id => document.getElementById(id));

  // One run goes at a time, so a script that loops holds one runner, and an old answer never replaces a newer one.
  let running = false, wanted = false, timer;
  async function run() {
    wanted = true;
    if (running) return;
    running = true;
    outcome.setAttribute("aria-busy", "true");
    while (wanted) {
      wanted = false;
      await refresh();
    }
    running = false;
    outcome.removeAttribute("aria-busy");
  }

  async function refresh() {
    let reason = "Sluice does not answer, so the script has not run.";
    try {
      const answer = await fetch(bench.action, {method: "POST", body: new URLSearchParams(new FormData(bench)), redirect: "manual"});
      const next = new DOMParser().parseFromString(await answer.text(), "text/html");
      const parts = next.querySelectorAll("[data-part]");
      parts.forEach(part => patchChildren(document.getElementById(part.id), part));
      if (parts.length) return;
      reason = answer.type === "opaqueredirect"
        ? "You have been signed out. Sign in again in another tab; what you have typed stays here."
        : next.querySelector("main .empty p")?.textContent ?? reason;
    } catch {
      // The first reason stands.
    }
    outcome.replaceChildren(Object.assign(document.createElement("p"), {className: "note bad", textContent: reason}));
  }

  bench.addEventListener("input", ({target}) => {
    if (target.id === "script") return bench.submit(); // Another script brings its own text.
    document.getElementById("paste").hidden = bench.elements.delivery.value.trim() !== "";
    clearTimeout(timer);
    timer = setTimeout(run, 200);
  });
  bench.addEventListener("submit", event => {
    event.preventDefault();
    run();
  });

  document.getElementById("picked").hidden = false;
  document.getElementById("fields").addEventListener("click", ({target}) => {
    const field = target.closest("tr")?.querySelector(".path");
    if (!field) return;
    path.value = field.dataset.path;
    path.select();
    if (insert) insert.disabled = false;
  });
  insert?.addEventListener("click", () => {
    text.setRangeText(`msg.get(${JSON.stringify(path.value)})`, text.selectionStart, text.selectionEnd, "end");
    text.focus();
    run();
  });
})();
