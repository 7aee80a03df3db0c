import { Refusal, reply } from "./api.js";
import { connect, inOwnWords } from "./form.js";
import { languageName, offerLanguages } from "./languages.js";
import { addCard, listWarnings, percent } from "./view.js";

const ROUND_MILLISECONDS = 350;
const UNDETERMINED = "und";

export function setUpTranslate(form, { translation }) {
  const { text, glossary, source, formality } = form.elements;
  const readTargets = offerLanguages(form, translation);
  const isOneOfSeveral = translation.translators.length > 1;
  const hasRounds = translation.translators.every(({ controls }) => controls.includes("trace"));

  const readBody = () => {
    if (!/\p{L}/u.test(text.value)) throw new Refusal("Type some words to translate.", "text");
    const targets = readTargets();
    return {
      text: text.value,
      source: source.value,
      // Left to itself, the server passes over those that it has no way to reach from the source.
      targets: String(targets.toSorted()) === String(translation.default_targets.toSorted()) ? undefined : targets,
      formality: formality.value || undefined,
      glossary: parseGlossary(glossary.value),
      trace: hasRounds || undefined,
    };
  };

  connect(form, "translate", readBody, async (body, signal) => {
    const [result] = (await reply("translate", body, signal)).results;
    if (result.source === UNDETERMINED) throw new Refusal("There are no words to translate.", "text");
    // A text in its own language is news only if some of it was in another.
    const news = Object.entries(result.translations).filter(([tag, { text }]) => tag !== result.source || text !== body.text);
    if (!news.length) throw new Refusal(`The text is in ${languageName(result.source)} already. Tick another language.`, "targets");
    const cards = news.map(([tag, translated]) => {
      const card = addCard(form, languageName(tag), { copyable: true });
      card.text.lang = tag;
      card.note.append(`confidence ${percent(translated.confidence)}`, isOneOfSeveral ? ` · ${translated.model}` : "");
      return { tag, translated, ...card };
    });
    const warnings = [...result.warnings, ...unusedTerms(body.glossary, result)];
    form
      .querySelector(".summary")
      .append(`From ${languageName(result.source)}.`, listWarnings(warnings.map((w) => inOwnWords(form, w))));
    await playRounds(form, result.trace ?? [], cards, signal);
  });
}

async function playRounds(form, trace, cards, signal) {
  const [rounds, slider, last] = [form.querySelector(".rounds"), form.elements.round, trace.length];
  const show = (number) => {
    slider.value = number;
    rounds.firstElementChild.textContent = `Insertion round ${number} of ${last}`;
    for (const { tag, translated, text } of cards) {
      text.textContent = number < last ? (trace[number - 1][tag] ?? translated.text) : translated.text;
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
