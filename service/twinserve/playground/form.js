// A view's form: running it, stopping it, and showing its errors and the request that it sent.

import { Refusal, curl } from "./api.js";

// `readBody` may throw a Refusal, and then nothing is sent. A new run cancels the one before.
export function connect(form, path, readBody, run) {
  form.append(document.querySelector("#sent").content.cloneNode(true));
  const [sent, command, stop] = [".sent", ".curl", ".stop"].map((name) => form.querySelector(name));
  let latest;

  stop.onclick = () => latest?.abort();
  addEventListener("keydown", (event) => event.key === "Escape" && !form.hidden && stop.click());
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  setUpCopy(sent.querySelector("button"), command);

  const setBusy = (busy) => {
    if (!busy && document.activeElement === stop) form.querySelector("[type=submit]").focus();
    form.ariaBusy = String(busy);
    stop.hidden = !busy;
  };

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    latest?.abort();
    const own = (latest = new AbortController());
    for (const output of form.querySelectorAll(".error, .summary, .cards")) output.replaceChildren();
    for (const part of form.querySelectorAll(".result")) part.hidden = true;
    for (const field of form.elements) field.ariaInvalid = null;
    setBusy(true);
    try {
      const body = readBody();
      command.textContent = [body].flat().map((each) => curl(path, each)).join("\n");
      sent.hidden = false;
      await run(body, own.signal);
    } catch (failure) {
      if (own !== latest) return;
      if (own.signal.aborted) form.querySelector(".summary").textContent = "Stopped.";
      else showFailure(form, failure);
      own.abort();
    }
    if (own === latest) setBusy(false);
  });
}

// The server names the fields of the API, and the page's user knows only their labels.
export function inOwnWords(form, message) {
  const label = (name) => {
    const text = form.elements.namedItem(name)?.dataset?.label;
    return text ? `“${text}”` : name;
  };
  return message
    .replace(/: the cost grows .*/, ".")
    .replace(/ Send it as `Authorization.*/, " Enter it under “API key”.")
    .replace(/`(\w+)`|^([a-z]+)\b|\b(max_tokens|banned_words)\b/g, (_, ...names) => label(names.find(Boolean)));
}

function showFailure(form, failure) {
  form.querySelector(".summary").replaceChildren();
  form.querySelector(".error").textContent = inOwnWords(form, failure.message);
  const field = failure instanceof Refusal && form.elements.namedItem(failure.field);
  if (field?.focus) {
    field.ariaInvalid = "true";
    field.focus();
  }
}

function setUpCopy(button, command) {
  button.onclick = () => {
    getSelection().selectAllChildren(command);
    // navigator.clipboard exists only under HTTPS and on localhost.
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
}
