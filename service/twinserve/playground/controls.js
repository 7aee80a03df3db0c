// The fields that steer a text, and writing that text into a card as it arrives.

import { events } from "./api.js";
import { element, firstAttribute, listScores, offerAbout } from "./view.js";

// Returns a function that gives the fields' part of a request.
export function addControls(form, steering) {
  form.querySelector(".inputs").append(document.querySelector("#controls").content.cloneNode(true));
  const { about, banned_words, max_tokens, seed } = form.elements;
  offerAbout(about, steering);
  const first = about.value ? null : firstAttribute(steering);
  const sliders = steering.attributes.map((name) => addSlider(form, name, name === first ? 1 : 0));
  const enforced = Object.entries(steering.enforced).map((entry) => entry.join(" "));
  if (enforced.length) form.querySelector("legend").append(` (always: ${enforced.join(", ")})`);

  return () => ({
    about: about.value.trim() || undefined,
    attributes: Object.fromEntries(
      sliders.filter((s) => s.valueAsNumber).map((s) => [s.ariaLabel, s.valueAsNumber]),
    ),
    banned_words: banned_words.value.match(/[^,;\s][^,;]*/g)?.map((word) => word.trim()),
    max_tokens: max_tokens.valueAsNumber,
    seed: seed.value ? seed.valueAsNumber : Math.floor(Math.random() * 1e6),
    stream: true,
  });
}

function addSlider(form, name, value) {
  const slider = element("input", { type: "range", min: -2, max: 2, step: 0.25, value });
  const caption = element("span");
  slider.ariaLabel = name;
  slider.oninput = () => {
    caption.textContent = `${name} ${slider.valueAsNumber || "off"}`;
    slider.classList.toggle("off", !slider.valueAsNumber);
  };
  slider.oninput();
  form.querySelector(".sliders").append(element("label", {}, caption, slider));
  return slider;
}

export async function write(card, body, signal, onText = () => {}) {
  let hasBegun = false;
  try {
    for await (const { choices, seed } of events("generate", body, signal)) {
      const [{ text, finish_reason, attributes }] = choices;
      hasBegun = true;
      card.text.append(text);
      if (finish_reason) card.note.append([...listScores(attributes), `seed\u00a0${seed}`].join(" · "));
      onText(text);
    }
  } finally {
    if (!hasBegun) card.card.remove();
  }
}
