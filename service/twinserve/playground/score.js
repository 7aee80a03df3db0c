import { Refusal, reply } from "./api.js";
import { connect } from "./form.js";
import { addCard, attributeName, element, firstAttribute, listScores, listWarnings, offerAbout } from "./view.js";

const DARKEST_LOGITS = 2;
const MOST_SHADED_WORDS = 500; // each costs a reading of its own

export function setUpScore(form, { steering }) {
  const { text, about, attribute } = form.elements;
  offerAbout(about, steering);
  let listed = steering.attributes;

  const listAttributes = (names) => {
    // A new description is what the user wants to see.
    const wishes = [names.find((name) => !listed.includes(name)), attribute.value, firstAttribute(steering)];
    const chosen = wishes.find((name) => names.includes(name));
    attribute.replaceChildren(...names.map((name) => new Option(attributeName(name), name, false, name === chosen)));
    listed = names;
  };

  const readBody = () => {
    if (!text.value.trim()) throw new Refusal("Type a text to score.", "text");
    const topic = about.value.trim();
    const words = (text.value.match(/[\p{L}\p{N}]+/gu) ?? []).length <= MOST_SHADED_WORDS;
    return { text: text.value, ...(topic && { about: topic, attributes: steering.attributes }), words, windows: true };
  };

  connect(form, "score", readBody, async (body, signal) => {
    const [result] = (await reply("score", body, signal)).results;
    listAttributes(Object.keys(result.attributes));
    form.querySelector(".summary").append(listWarnings(result.warnings ?? []));
    const totals = addCard(form, "Scores");
    totals.text.append(listScores(result.attributes).join(" · "));
    totals.note.append(`perplexity ${result.perplexity.toFixed(1)}`);
    if (!body.words) totals.note.append(` · Words are shaded in texts of up to ${MOST_SHADED_WORDS}.`);
    if (!attribute.value || !body.words) return;
    const words = addCard(form, "What each word adds");
    form.querySelector(".shading").hidden = false;
    attribute.onchange = () => showEffects(words, attribute.value, body.text, result.words);
    attribute.onchange();
  });
}

function showEffects(card, name, text, words) {
  const characters = [...text]; // the server counts code points
  const between = (start, end) => characters.slice(start, end).join("");
  card.text.replaceChildren();
  let shown = 0;
  for (const { start, end, attributes } of words) {
    card.text.append(between(shown, start), shaded(between(start, end), attributes[name]));
    shown = end;
  }
  card.text.append(between(shown));
  card.note.replaceChildren(
    element("span", { className: "legend up" }, `more ${attributeName(name)}`),
    " ",
    element("span", { className: "legend down" }, `less ${attributeName(name)}`),
    element("br"),
    `Figures are in logits: 1 is clear, and ${DARKEST_LOGITS} is strong.`,
  );
}

function shaded(word, effect) {
  const size = Math.abs(effect).toFixed(1);
  const span = element(
    "span",
    { className: `word ${effect < 0 ? "down" : "up"}` },
    element("span", {}, word),
    element("small", {}, Number(size) ? `${effect < 0 ? "−" : "+"}${size}` : "0"),
  );
  span.style.setProperty("--shade", Math.min(1, Math.abs(effect) / DARKEST_LOGITS));
  return span;
}
