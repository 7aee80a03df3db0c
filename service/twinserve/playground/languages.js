// Choosing the languages to translate from and into.

import { Refusal } from "./api.js";
import { element } from "./view.js";

const MOST_BOXES = 8; // of a translator with more languages, the others wait in a list

export function languageName(tag) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(tag);
  } catch {
    return tag; // a checkpoint may use tags that are no language code
  }
}

// Returns a function that gives the ticked languages, or refuses if there is none.
export function offerLanguages(form, { languages, default_targets, translators }) {
  const fieldset = form.querySelector(".targets");
  const options = () =>
    languages.map((tag) => new Option(languageName(tag), tag)).sort((a, b) => a.text.localeCompare(b.text));
  const boxes = new Map();
  const more = element("select", { ariaLabel: "Another language" }, new Option("Another language…", ""), ...options());
  const addBox = (tag, checked) => {
    boxes.set(tag, element("input", { type: "checkbox", value: tag, checked }));
    more.before(element("label", {}, boxes.get(tag), languageName(tag)));
  };

  form.elements.formality.parentElement.hidden = !translators.some(({ formality }) => formality?.length);
  form.elements.source.append(...options());
  fieldset.append(more);
  more.hidden = languages.length <= MOST_BOXES;
  for (const tag of more.hidden ? languages : default_targets) addBox(tag, default_targets.includes(tag));
  const keepChoice = () => {
    if (!more.value) return;
    if (!boxes.has(more.value)) addBox(more.value);
    boxes.get(more.value).checked = true;
    more.value = "";
  };
  // Arrow keys and letters change a closed list at each press, and are only passing through.
  let isPassing = false;
  more.addEventListener("keydown", ({ key }) => (isPassing = key !== "Enter"));
  more.addEventListener("pointerdown", () => (isPassing = false));
  more.onchange = () => isPassing || keepChoice();
  more.onblur = keepChoice;

  return () => {
    keepChoice();
    const ticked = [...boxes.keys()].filter((tag) => boxes.get(tag).checked);
    if (!ticked.length) throw new Refusal("Tick a language under “Into”.", fieldset.name);
    return ticked;
  };
}
