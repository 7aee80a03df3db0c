import { request } from "./api.js";
import { addCard, connect, element, firstAttribute, listScores, percent } from "./view.js";

export function setUpScore(form, { steering }) {
  const { text, attribute } = form.elements;
  attribute.append(...steering.attributes.map((name) => new Option(name)));
  attribute.value = firstAttribute(steering);

  const readBody = () => ({ text: text.value, tokens: true });

  connect(form, "score", readBody, async (body, signal) => {
    const [result] = (await (await request("score", body, signal)).json()).results;
    const card = addCard(form, "Each token is shaded by the score of the text so far");
    const perplexity = `perplexity ${result.perplexity.toFixed(1)}`;
    card.note.append([...listScores(result.attributes), perplexity].join(" · "));
    attribute.onchange = () =>
      card.text.replaceChildren(...result.tokens.map((token) => shade(token, attribute.value)));
    attribute.onchange();
  });
}

function shade(token, name) {
  const score = token.attributes[name] ?? 0;
  const title = `${name} ${percent(score)}`;
  const span = element("span", { className: "token", title }, token.text);
  span.style.setProperty("--shade", score);
  return span;
}
