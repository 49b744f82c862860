// Every page works without this. It keeps live pages fresh, previews a form as it is filled in, and takes dropped files.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

async function load(address, options) {
  const response = await fetch(address, options);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// update replaces the live parts that have changed. It keeps the focus, a selection, and how far each log is scrolled.
function update(fresh) {
  const focused = document.activeElement.id;
  const scrolled = all(".log").filter((log) => log.scrollHeight - log.scrollTop - log.clientHeight > 8).map((log) => [log.id, log.scrollTop]);
  const selection = getSelection();
  for (const part of all("[data-live]")) {
    const next = fresh.getElementById(part.id);
    const inUse = part.matches(":active") || (!selection.isCollapsed && part.contains(selection.anchorNode));
    if (next && !inUse && !part.isEqualNode(next)) part.replaceWith(next);
  }
  showLogEnds();
  for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo({ top });
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function showLogEnds() {
  for (const log of all(".log")) log.scrollTop = log.scrollHeight;
}

// A page asks for itself for as long as it says so. A server that is restarting is simply asked again.
async function keepFresh() {
  for (let part; (part = document.querySelector("[data-refresh]")); ) {
    await new Promise((resolve) => setTimeout(resolve, part.dataset.refresh));
    if (!document.hidden) await load(part.dataset.page ?? location.href).then(update, () => {});
  }
}

// Previews go one at a time, so that the last answer is about the form as it stands.
function previewAsFilledIn(form) {
  let queue = Promise.resolve();
  let timer;
  const say = (text) => {
    const notice = Object.assign(document.createElement("p"), { className: "notice error", textContent: text });
    document.getElementById("preview").replaceChildren(notice);
  };
  const preview = async () => {
    const files = all("input[type=file]", form).filter((input) => input.value);
    try {
      const fresh = await load(form.action, { method: "POST", body: new FormData(form) });
      if (fresh.getElementById("preview")) update(fresh);
      else say(fresh.querySelector("[role=alert]")?.textContent ?? "You are no longer signed in.");
    } catch {
      say("The server did not take that. It may be out of reach, or the file too large.");
    }
    for (const input of files) input.value = "";
  };
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => (queue = queue.then(preview)), 300);
  });
  for (const button of all("[data-needless]", form)) button.hidden = true;
}

function takeFiles(opener) {
  const area = document.getElementById(opener.dataset.opens);
  const show = (text) => {
    // A log is worth reading with a stray byte in it. A job would run with the wrong text.
    const stray = area.form.action.endsWith("/explain") ? -1 : text.indexOf("\uFFFD");
    area.value = text;
    area.setCustomValidity(stray < 0 ? "" : `Line ${text.slice(0, stray).split("\n").length} is not UTF-8; save it as UTF-8.`);
    if (area.reportValidity() && area.form.id !== "publish") area.form.requestSubmit();
  };
  const take = (file) => {
    const reader = new FileReader(); // unlike file.text(), it follows a byte-order mark
    reader.addEventListener("load", () => show(reader.result));
    reader.readAsText(file);
  };
  area.addEventListener("input", () => area.setCustomValidity(""));
  opener.hidden = false;
  opener.addEventListener("change", (event) => take(event.target.files[0]));
  for (const name of ["dragover", "dragleave", "drop"]) {
    area.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      area.classList.toggle("over", name === "dragover");
      if (name === "drop") take(event.dataTransfer.files[0]);
    });
  }
  area.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) area.form.requestSubmit();
  });
}

function offerCopy(button) {
  const field = document.getElementById(button.dataset.copy);
  button.hidden = !navigator.clipboard;
  field.addEventListener("focus", () => field.select());
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(field.value);
    button.textContent = "Copied";
  });
}

// A second click must not start a second run, or give a second credit.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  const { confirm: question } = event.target.dataset;
  if (performance.now() - sentAt < 5000 || (question && !confirm(question))) event.preventDefault();
  else if (event.target.method === "post") sentAt = performance.now();
});

addEventListener("pageshow", () => (sentAt = -Infinity));

all("form[data-preview]").forEach(previewAsFilledIn);
all("[data-opens]").forEach(takeFiles);
all("[data-copy]").forEach(offerCopy);
// On a phone the answer is under the question.
document.querySelector("[data-answer]")?.scrollIntoView({ block: "nearest" });
showLogEnds();
keepFresh();
