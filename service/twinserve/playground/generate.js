import { addControls, write } from "./controls.js";
import { connect } from "./form.js";
import { addCard, element } from "./view.js";

export function setUpGenerate(form, { steering }) {
  const readControls = addControls(form, steering);
  const readBody = () => ({ prompt: form.elements.prompt.value, ...readControls() });

  const continueIn = (title, body, signal) => {
    const card = addCard(form, title, { copyable: true });
    card.text.append(element("span", { className: "prompt" }, body.prompt));
    return write(card, body, signal);
  };

  connect(form, "generate", readBody, (body, signal) => {
    // At strength 0 an attribute is scored and does not steer.
    const off = Object.fromEntries(Object.keys(body.attributes).map((name) => [name, 0]));
    const plain = { ...body, about: body.about && { [body.about]: 0 }, attributes: off, banned_words: [] };
    return Promise.all([
      continueIn("Steered", body, signal),
      continueIn(body.banned_words ? "Plain: no steering, no banned words" : "Plain: no steering", plain, signal),
    ]);
  });
}
