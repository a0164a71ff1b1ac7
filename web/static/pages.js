// Conveniences over pages that work without them: search as you type, uploads with progress, copying, and keys.
"use strict";

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const announce = (text) => (document.getElementById("status").textContent = text);

function reveal() {
  if (navigator.clipboard) {
    for (const button of document.querySelectorAll("[data-copy]")) button.hidden = false;
  }
}

// A live form fetches the page that submitting it would give, and takes over its parts that are marked data-swap.
let searching;
let typed = false;

async function search(form) {
  searching?.abort();
  searching = new AbortController();
  const url = new URL(form.action);
  url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  let page;
  try {
    const response = await fetch(url, { signal: searching.signal });
    page = parse(await response.text());
  } catch (error) {
    if (error.name !== "AbortError") announce("The server cannot be reached.");
    return;
  }
  if (!page.querySelector("[data-swap]")) return location.assign(url); // an error, or the session has ended
  for (const part of document.querySelectorAll("[data-swap]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && part.isConnected && !part.contains(form)) part.replaceWith(fresh);
  }
  // One step back leaves the search, however many keys it took.
  history[typed ? "replaceState" : "pushState"](null, "", url);
  typed = true;
  document.title = page.title;
  announce(document.querySelector("[data-status]")?.dataset.status ?? "");
  reveal();
}

document.addEventListener("input", ({ target }) => {
  if (target.form?.matches("[data-live]")) search(target.form);
});

const shown = location.pathname + location.search;
addEventListener("popstate", () => {
  if (typed || shown !== location.pathname + location.search) location.reload();
});

// send keeps the page, and what was pasted into it, if the server refuses. Only XMLHttpRequest tells an upload's progress.
function send(form) {
  const problem = form.querySelector("[role=alert]");
  const progress = form.querySelector(".progress");
  const show = (text, share) => {
    if (!progress) return;
    const bar = progress.querySelector("progress");
    progress.hidden = !text;
    progress.firstElementChild.textContent = text;
    if (share < 1) bar.value = share;
    else bar.removeAttribute("value");
  };
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) =>
    show(loaded < total ? `Uploading, ${Math.floor((100 * loaded) / total)}%` : "Reading…", loaded / total);
  request.onloadend = () => {
    form.ariaBusy = null;
    show("");
    const file = form.elements.file;
    if (file) file.value = ""; // so that the same file can be chosen again
    const next = request.getResponseHeader("Location");
    if (next) return location.assign(next);
    problem.textContent = parse(request.responseText).getElementById("problem")?.textContent
      ?? "The connection broke off, or the upload is larger than the server or a proxy takes.";
    problem.hidden = false;
  };
  request.open("POST", form.action);
  request.setRequestHeader("X-Script", "1");
  form.ariaBusy = "true";
  problem.hidden = true;
  show("Uploading", 0);
  request.send(new FormData(form));
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-send]")) return;
  event.preventDefault();
  if (!event.target.ariaBusy) send(event.target);
});

const zone = document.querySelector("[data-drop]");
if (zone) {
  const input = zone.elements.file;
  input.classList.add("unseen");
  zone.querySelector("[data-scripted]").hidden = false;
  zone.querySelector("[data-unscripted]").hidden = true;
  input.addEventListener("change", () => zone.requestSubmit());
  // The whole page takes a drop, or a near miss would open the file in the browser.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type !== "drop") return;
      input.files = event.dataTransfer.files;
      zone.requestSubmit();
    });
  }
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  await navigator.clipboard.writeText(target.dataset.copy);
  target.dataset.label ??= target.textContent;
  announce((target.textContent = "Copied"));
  setTimeout(() => (target.textContent = target.dataset.label), 1500);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const box = document.getElementById("q") ?? document.querySelector("[name=q]");
  const results = [box, ...document.querySelectorAll(".finder ~ * :is(a.found, .symbols .name)")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (key === "/" && box && !event.ctrlKey && !event.metaKey && !target.matches("input, textarea, select")) {
    box.focus();
    box.select();
  } else if (key === "Enter" && target.matches("textarea") && !event.shiftKey && !event.isComposing) {
    target.form.requestSubmit();
  } else if (step && results.length > 1 && results.includes(target)) {
    results[results.indexOf(target) + step]?.focus();
  } else {
    return;
  }
  event.preventDefault();
});

reveal();
