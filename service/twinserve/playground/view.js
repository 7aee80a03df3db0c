// What the views share. Text reaches the page as text nodes only, never as markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function addCard(form, title, { copyable = false } = {}) {
  const text = element("p", { className: "text", dir: "auto" });
  const note = element("p", { className: "note" });
  const heading = [element("h2", {}, title), ...(copyable ? [copyButton(text, title)] : [])];
  const card = element("section", { className: "card" }, ...heading, text, note);
  form.querySelector(".cards").append(card);
  return { card, text, note };
}

export function copyButton(source, name) {
  const button = element("button", { type: "button", className: "copy", ariaLive: "polite" });
  const say = (words) => Object.assign(button, { textContent: words, ariaLabel: `${words}: ${name}` });
  button.onclick = () => {
    getSelection().selectAllChildren(source);
    // navigator.clipboard exists only under HTTPS and on localhost.
    say(document.execCommand("copy") ? "Copied" : "Press Ctrl+C");
    setTimeout(() => say("Copy"), 2000);
  };
  return say("Copy");
}

export const listWarnings = (warnings) =>
  element("ul", { className: "warnings" }, ...warnings.map((text) => element("li", {}, text)));

export const firstAttribute = ({ attributes }) =>
  attributes.includes("positive") ? "positive" : attributes[0];

export function offerAbout(field, { about }) {
  if (about.available) return;
  Object.assign(field, { value: "", disabled: true, placeholder: "Not available on this server", title: about.reason });
}

export const attributeName = (name) => name.replace(/^about:/, "about ");

export const percent = (share) => `${Math.round(100 * share)}%`;

export const listScores = (attributes) =>
  Object.entries(attributes).map(([name, score]) => `${attributeName(name)}\u00a0${percent(score)}`);
