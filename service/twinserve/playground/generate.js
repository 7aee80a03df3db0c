import { events, request } from "./api.js";
import { connect } from "./form.js";
import { addCard, element, firstAttribute, listScores } from "./view.js";

export function setUpGenerate(form, { steering }) {
  const first = firstAttribute(steering);
  const sliders = steering.attributes.map((name) => addSlider(form, name, name === first ? 1 : 0));
  const { prompt, max_tokens, seed } = form.elements;

  const readBody = () => ({
    prompt: prompt.value,
    attributes: Object.fromEntries(
      sliders.filter((s) => s.valueAsNumber).map((s) => [s.ariaLabel, s.valueAsNumber]),
    ),
    max_tokens: max_tokens.valueAsNumber,
    seed: seed.value ? seed.valueAsNumber : Math.floor(Math.random() * 1e6),
    stream: true,
  });

  connect(form, "generate", readBody, (body, signal) => {
    // At strength 0 an attribute is scored and does not steer.
    const off = Object.fromEntries(Object.keys(body.attributes).map((name) => [name, 0]));
    return Promise.all([
      write(addCard(form, "Steered"), body, signal),
      write(addCard(form, "Plain"), { ...body, attributes: off }, signal),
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
