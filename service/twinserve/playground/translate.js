import { Refusal, request } from "./api.js";
import { connect, inOwnWords } from "./form.js";
import { addCard, languageName, listWarnings, percent } from "./view.js";

const ROUND_MILLISECONDS = 350;
const UNDETERMINED = "und";

export function setUpTranslate(form, { translation }) {
  const { text, glossary, source } = form.elements;
  source.append(...translation.languages.map((tag) => new Option(languageName(tag), tag)));

  const readBody = () => {
    if (!/\p{L}/u.test(text.value)) throw new Refusal("Type some words to translate.", "text");
    return {
      text: text.value,
      source: source.value,
      glossary: parseGlossary(glossary.value),
      trace: true,
    };
  };

  connect(form, "translate", readBody, async (body, signal) => {
    const [result] = (await (await request("translate", body, signal)).json()).results;
    if (result.source === UNDETERMINED) throw new Refusal("There are no words to translate.", "text");
    const cards = Object.entries(result.translations).map(([tag, translated]) => {
      const card = addCard(form, languageName(tag));
      card.text.lang = tag;
      card.note.append(`confidence ${percent(translated.confidence)}`);
      return { tag, translated, ...card };
    });
    const warnings = [...result.warnings, ...unusedTerms(body.glossary, result)];
    form
      .querySelector(".summary")
      .append(`From ${languageName(result.source)}.`, listWarnings(warnings.map((w) => inOwnWords(form, w))));
    await playRounds(form, result.trace, cards, signal);
  });
}

async function playRounds(form, trace, cards, signal) {
  const [rounds, slider, last] = [form.querySelector(".rounds"), form.elements.round, trace.length];
  const show = (number) => {
    slider.value = number;
    rounds.firstElementChild.textContent = `Insertion round ${number} of ${last}`;
    for (const { tag, translated, text } of cards) {
      text.textContent = number < last ? trace[number - 1][tag] : translated.text;
    }
  };
  let playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  slider.max = last;
  slider.oninput = () => {
    playing = false;
    show(slider.valueAsNumber);
  };
  signal.onabort = () => show(last);
  rounds.hidden = last < 2;
  show(playing ? Math.min(1, last) : last);
  while (playing && slider.valueAsNumber < last) {
    await new Promise((resolve) => setTimeout(resolve, ROUND_MILLISECONDS));
    if (signal.aborted) return;
    if (playing) show(slider.valueAsNumber + 1);
  }
}

function unusedTerms(glossary = {}, { translations, warnings }) {
  const applied = Object.values(translations).flatMap((each) => each.glossary_applied);
  const terms = new Set(Object.values(glossary).flatMap(Object.keys));
  return [...terms]
    .filter((term) => !applied.includes(term) && !warnings.some((text) => text.includes(term)))
    .map((term) => `The glossary's “${term}” was not used.`);
}

function parseGlossary(lines) {
  const glossary = Object.create(null);
  for (const line of lines.split("\n").filter((line) => line.trim())) {
    const [, language, term, words] = line.match(/^([^:]+):([^=]+)=(.+)$/)?.map((s) => s.trim()) ?? [];
    if (!words) throw new Refusal(`Write “${line}” in the form “de: dog = Vierbeiner”.`, "glossary");
    glossary[language] = { ...glossary[language], [term]: words };
  }
  return lines.trim() ? glossary : undefined;
}
