// What the three views share. Text reaches the page as text nodes only, never as markup.

import { curl } from "./api.js";

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function addCard(form, title) {
  const text = element("p", { className: "text" });
  const note = element("p", { className: "note" });
  const card = element("section", { className: "card" }, element("h2", {}, title), text, note);
  form.querySelector(".cards").append(card);
  return { text, note };
}

export const firstAttribute = ({ attributes }) =>
  attributes.includes("positive") ? "positive" : attributes[0];

export const percent = (share) => `${Math.round(100 * share)}%`;

export const listScores = (attributes) =>
  Object.entries(attributes).map(([name, score]) => `${name} ${percent(score)}`);

// Shows the form's request as curl, and runs it on submit, cancelling the run before.
export function connect(form, path, readBody, run) {
  const [command, error] = [form.querySelector(".curl"), form.querySelector(".error")];
  let latest;

  const showCommand = () => {
    try {
      command.textContent = curl(path, readBody());
    } catch {
      // A half-typed field is reported on submit.
    }
  };
  showCommand();
  document.addEventListener("input", showCommand);

  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    latest?.abort();
    const own = (latest = new AbortController());
    error.textContent = "";
    form.querySelector(".cards").replaceChildren();
    form.ariaBusy = "true";
    try {
      await run(readBody(), own.signal);
    } catch (failure) {
      if (own === latest) error.textContent = failure.message;
      own.abort();
    }
    if (own === latest) form.ariaBusy = "false";
  });
}
