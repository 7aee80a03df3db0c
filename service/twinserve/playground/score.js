import { Refusal, request } from "./api.js";
import { connect } from "./form.js";
import { addCard, element, firstAttribute, listScores, percent } from "./view.js";

// The first word needs a score to start from, and the heads give none for an empty text.
const NEUTRAL_OPENING = "The";
const DARKEST_POINTS = 40;

export function setUpScore(form, { steering }) {
  const { text, attribute } = form.elements;
  attribute.append(...steering.attributes.map((name) => new Option(name)));
  attribute.value = firstAttribute(steering);

  const readBody = () => {
    attribute.onchange = null;
    if (!text.value.trim()) throw new Refusal("Type a text to score.", "text");
    return { text: text.value, tokens: true };
  };

  connect(form, "score", readBody, async (body, signal) => {
    const score = async (body) => (await (await request("score", body, signal)).json()).results[0];
    const [result, opening] = await Promise.all([score(body), score({ text: NEUTRAL_OPENING })]);
    const words = addCard(form, "What each word adds to the score, in points");
    const totals = addCard(form, "Totals");
    totals.text.append(listScores(result.attributes).join(" · "));
    totals.note.append(`perplexity ${result.perplexity.toFixed(1)}`);
    attribute.onchange = () => showEffects(words, attribute.value, result, opening);
    if (attribute.value) attribute.onchange();
  });
}

function showEffects(card, name, result, opening) {
  const start = opening.attributes[name];
  let before = start;
  card.text.replaceChildren();
  for (const { text, attributes } of intoWords(result.tokens)) {
    const [space] = text.match(/^\s*/);
    // Rounded before subtracting, so that the points add up to the percentages below.
    const points = Math.round(100 * attributes[name]) - Math.round(100 * before);
    card.text.append(space, shaded(text.slice(space.length), points));
    before = attributes[name];
  }
  card.note.replaceChildren(
    element("span", { className: "legend up" }, `more ${name}`),
    " ",
    element("span", { className: "legend down" }, `less ${name}`),
    element("br"),
    `The score runs from ${percent(start)}, that of “${NEUTRAL_OPENING}” alone, to ${percent(before)} ` +
      `after the last word. The total, ${percent(result.attributes[name])}, is its average along the way.`,
  );
}

// A word may be several tokens, and has the running score of its last.
function intoWords(tokens) {
  const words = [];
  for (const { text, attributes } of tokens) {
    const last = words.at(-1);
    const goesOn = last && !(/^\s/.test(text) && last.text.trim());
    if (goesOn) Object.assign(last, { text: last.text + text, attributes });
    else words.push({ text, attributes });
  }
  return words;
}

function shaded(word, points) {
  const figure = points > 0 ? `+${points}` : points < 0 ? `−${-points}` : "0";
  const span = element(
    "span",
    { className: `word ${points < 0 ? "down" : "up"}` },
    element("span", {}, word),
    element("small", {}, figure),
  );
  span.style.setProperty("--shade", Math.min(1, Math.abs(points) / DARKEST_POINTS));
  return span;
}
