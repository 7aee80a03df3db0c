import { Refusal, request } from "./api.js";
import { connect } from "./form.js";
import { addCard, attributeName, element, firstAttribute, listScores, offerAbout, percent } from "./view.js";

// The first word needs a score to start from, and the heads give none for an empty text.
const NEUTRAL_OPENING = "The";
const DARKEST_POINTS = 40;

export function setUpScore(form, { steering }) {
  const { text, about, attribute } = form.elements;
  offerAbout(about, steering);
  const listAttributes = (names, chosen) =>
    attribute.replaceChildren(...names.map((name) => new Option(attributeName(name), name, false, name === chosen)));
  listAttributes(steering.attributes, firstAttribute(steering));

  const readBody = () => {
    attribute.onchange = null;
    if (!text.value.trim()) throw new Refusal("Type a text to score.", "text");
    const topic = about.value.trim();
    return { text: text.value, ...(topic && { about: topic, attributes: steering.attributes }), tokens: true, windows: true };
  };

  connect(form, "score", readBody, async (body, signal) => {
    const score = async (body) => (await (await request("score", body, signal)).json()).results[0];
    const [result, opening] = await Promise.all([score(body), score({ ...body, text: NEUTRAL_OPENING })]);
    const names = Object.keys(result.attributes);
    // A new description is what the user wants to see.
    const added = names.find((name) => ![...attribute.options].some((option) => option.value === name));
    listAttributes(names, added ?? attribute.value);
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
    element("span", { className: "legend up" }, `more ${attributeName(name)}`),
    " ",
    element("span", { className: "legend down" }, `less ${attributeName(name)}`),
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
