// A view's form: running it, stopping it, and showing its errors and the request that it sent.

import { Refusal, curl } from "./api.js";
import { copyButton } from "./view.js";

// `readBody` may throw a Refusal, and then nothing is sent. A new run cancels the one before.
export function connect(form, path, readBody, run) {
  addRunningParts(form);
  const [output, stop] = [".output", ".stop"].map((name) => form.querySelector(name));
  let latest;

  stop.onclick = () => latest?.abort();
  addEventListener("keydown", (event) => event.key === "Escape" && !form.hidden && stop.click());
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });

  const setBusy = (busy) => {
    if (!busy && document.activeElement === stop) form.querySelector("[type=submit]").focus();
    form.ariaBusy = String(busy);
    stop.disabled = !busy;
  };

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    latest?.abort();
    const own = (latest = new AbortController());
    clearOutput(form);
    setBusy(true);
    try {
      const body = await readBody();
      own.signal.throwIfAborted();
      showSent(form, path, [body].flat());
      output.classList.add("used");
      output.scrollIntoView();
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

function addRunningParts(form) {
  form.append(document.querySelector("#running").content.cloneNode(true));
  form.querySelector("[type=submit]").textContent = form.dataset.action;
  form.querySelector(".actions").prepend(...form.querySelectorAll(":scope > textarea"));
  // Above the cards, whose height they change.
  form.querySelector(".cards").before(...form.querySelectorAll(":scope > .result"));
  const command = form.querySelector(".curl");
  command.before(copyButton(command, "curl"));
}

export function clearOutput(form) {
  for (const part of form.querySelectorAll(".error, .summary, .cards")) part.replaceChildren();
  for (const part of form.querySelectorAll(".result")) part.hidden = true;
  for (const field of document.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
}

export function showSent(form, path, bodies) {
  form.querySelector(".curl").textContent = bodies.map((body) => curl(path, body)).join("\n");
  form.querySelector(".sent").hidden = false;
}

// The server names the fields of the API, and the page's user knows only their labels.
export function inOwnWords(form, message, fieldAtFault) {
  const label = (name) => {
    const text = form.elements.namedItem(name)?.dataset?.label;
    return text ? `“${text}”` : name;
  };
  // The error of a file starts with the file's own name, which may look like a field's.
  const isFile = form.elements.namedItem(fieldAtFault)?.type === "file";
  return message
    .replace(/: the cost grows .*/, ".")
    .replace(/ Send it as `Authorization.*/, " Enter it under “API key”.")
    .replace(/^\w+(?=[ :])/, (name) => (name === fieldAtFault && !isFile ? label(name) : name))
    .replace(/`(\w+)`|(?<= )(max_tokens|banned_words)\b/g, (_, quoted, bare) => label(quoted ?? bare));
}

// Under the field at fault, where a phone's keyboard cannot hide it, or else above the results.
export function showFailure(form, failure) {
  const error = form.querySelector(".error");
  const name = failure instanceof Refusal ? failure.field : undefined;
  const field = name === "key" ? document.querySelector("#key") : form.elements.namedItem(name);
  const above = field?.closest(".inputs > *");
  form.querySelector(".summary").replaceChildren();
  if (above) above.after(error);
  else if (name === "key") form.querySelector(".inputs").prepend(error);
  else form.querySelector(".output").prepend(error);
  error.textContent = inOwnWords(form, failure.message, name);
  if (field) {
    field.ariaInvalid = "true";
    (field.elements?.[0] ?? field).focus();
    field.scrollIntoView({ block: "nearest" }); // it may have had the focus all along
  }
  error.scrollIntoView({ block: "nearest" });
}
