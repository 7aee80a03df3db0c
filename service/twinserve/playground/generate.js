import { events, request } from "./api.js";
import { connect } from "./form.js";
import { addCard, element, firstAttribute, listScores, offerAbout } from "./view.js";

export function setUpGenerate(form, { steering }) {
  const { about, prompt, banned_words, max_tokens, seed } = form.elements;
  offerAbout(about, steering);
  const first = about.value ? null : firstAttribute(steering);
  const sliders = steering.attributes.map((name) => addSlider(form, name, name === first ? 1 : 0));
  const enforced = Object.entries(steering.enforced).map((entry) => entry.join(" "));
  if (enforced.length) form.querySelector("legend").append(` (always: ${enforced.join(", ")})`);

  const readBody = () => ({
    about: about.value.trim() || undefined,
    prompt: prompt.value,
    attributes: Object.fromEntries(
      sliders.filter((s) => s.valueAsNumber).map((s) => [s.ariaLabel, s.valueAsNumber]),
    ),
    banned_words: banned_words.value.match(/[^,\s][^,]*/g)?.map((word) => word.trim()),
    max_tokens: max_tokens.valueAsNumber,
    seed: seed.value ? seed.valueAsNumber : Math.floor(Math.random() * 1e6),
    stream: true,
  });

  connect(form, "generate", readBody, (body, signal) => {
    // At strength 0 an attribute is scored and does not steer.
    const off = Object.fromEntries(Object.keys(body.attributes).map((name) => [name, 0]));
    const plain = { ...body, about: body.about && { [body.about]: 0 }, attributes: off, banned_words: [] };
    return Promise.all([
      write(addCard(form, "Steered"), body, signal),
      write(addCard(form, "Plain"), plain, signal),
    ]);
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

async function write(card, body, signal) {
  card.text.append(element("span", { className: "prompt" }, body.prompt));
  for await (const { choices, seed } of events(await request("generate", body, signal))) {
    const [{ text, finish_reason, attributes }] = choices;
    card.text.append(text);
    if (finish_reason) card.note.append([...listScores(attributes), `seed ${seed}`].join(" · "));
  }
}
