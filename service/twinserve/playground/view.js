// What the views share. Text reaches the page as text nodes only, never as markup.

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

export function languageName(tag) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(tag);
  } catch {
    return tag; // a checkpoint may use tags that are no language code
  }
}
