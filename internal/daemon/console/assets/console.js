// Conveniences. Every page works without them.
"use strict";

const one = (selector) => document.querySelector(selector);

// Links stay short enough to share.
for (const form of document.querySelectorAll("form:not([method])")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

function searchAsYouType(input) {
  let request, timer;
  const search = () => {
    const url = "/queues?" + new URLSearchParams(new FormData(input.form));
    request = new XMLHttpRequest(); // unlike fetch, it gives a document with no HTML in a string
    request.open("GET", url);
    request.responseType = "document";
    request.onload = ({ target: { response } }) => {
      const tree = response?.querySelector("#tree");
      if (!tree) return input.form.submit(); // shows the sign-in, or the error
      one("#tree").replaceWith(tree);
      one("#found").textContent = response.querySelector("#found").textContent;
      history.replaceState(null, "", url);
    };
    request.onerror = () => (one("#found").textContent = "The search failed: the daemon can't be reached");
    request.send();
  };
  input.addEventListener("input", () => {
    request?.abort();
    clearTimeout(timer);
    timer = setTimeout(search, 100);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
  one(".finder").addEventListener("keydown", (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!move) return;
    event.preventDefault();
    const stops = [input, ...document.querySelectorAll("#tree a")];
    stops[stops.indexOf(event.target) + move]?.focus();
  });
  const current = one("#tree [aria-current]");
  if (current) one("#tree").scrollTop = current.offsetTop - one("#tree").clientHeight / 2;
}

// A field that a link has filled in stays in sight, since it was part of the request.
function showFieldsOfAction(form) {
  const show = (keepFilled) => {
    for (const field of form.querySelectorAll("[data-actions]")) {
      const input = field.querySelector("input, select");
      const applies = field.dataset.actions.split(" ").includes(form.elements.action.value);
      field.hidden = input.disabled = !applies && !(keepFilled && input.value);
    }
  };
  form.elements.action.addEventListener("change", () => show(false));
  show(true);
  // Going back must show the request that the answer is for, and not what was typed later.
  window.addEventListener("pageshow", () => {
    form.reset();
    show(true);
  });
  // To a browser, the same address with a # is only a place on this page.
  form.addEventListener("submit", (event) => {
    if ("?" + new URLSearchParams(new FormData(form)) !== location.search) return;
    event.preventDefault();
    location.reload();
  });
}

function copyLink(button) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(location.href);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Copy it from the address bar";
    }
  });
}

// The demo's link has its token after the #, which a browser sends to nobody.
function signInFromLink(form) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return void (form.action += location.hash); // a shared link keeps its line
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.token.value = token;
  form.submit();
}

for (const [selector, improve] of [
  [".finder [type=search]", searchAsYouType],
  ["#request", showFieldsOfAction],
  ["#copy", copyLink],
  [".sign-in", signInFromLink],
]) {
  if (one(selector)) improve(one(selector));
}
