// The pages work without this. It adds copying, pickers that apply at once, and updates while the server is busy.
"use strict";

const partsOf = (page) => [...page.querySelectorAll("[data-part]")];
const snapshot = (page) => new Map(partsOf(page).map((part) => [part.id, part.outerHTML]));
let served = snapshot(document);
let timer;
let latest = 0;

// Only the parts that changed are replaced, so that typing, scrolling and playing go on in the others.
function show(page) {
  const fresh = snapshot(page);
  const main = page.querySelector("main");
  document.querySelector("main").toggleAttribute("data-busy", main.hasAttribute("data-busy"));
  if ([...fresh.keys()].join() !== [...served.keys()].join()) {
    document.querySelector("main").replaceWith(main);
  } else {
    for (const part of partsOf(page)) {
      if (fresh.get(part.id) !== served.get(part.id)) document.getElementById(part.id).replaceWith(part);
    }
  }
  served = fresh;
}

async function refresh(delay) {
  const turn = ++latest;
  const response = await fetch(location.href).then((answer) => answer.text()).catch(() => null);
  if (turn !== latest) return;
  document.getElementById("gone").hidden = response !== null;
  if (response === null) return;
  show(new DOMParser().parseFromString(response, "text/html"));
  watch(Math.min(delay * 1.25, 1000));
}

function watch(delay) {
  clearTimeout(timer);
  if (document.querySelector("main[data-busy]")) timer = setTimeout(refresh, delay, delay);
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("button.copy")) return;
  await navigator.clipboard.writeText(target.previousElementSibling.textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

document.addEventListener("change", ({ target }) => {
  if (!target.form?.hasAttribute("data-submit-on-change")) return;
  const fields = new URLSearchParams(new FormData(target.form));
  // Another config has parameters of its own.
  for (const name of [...fields.keys()]) {
    if (target.name === "config" && name.startsWith("p.")) fields.delete(name);
  }
  location.search = fields;
});

document.addEventListener("input", ({ target }) => {
  if (!target.form?.hasAttribute("data-live")) return;
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(target.form))}`);
  refresh(100);
});

watch(100);
