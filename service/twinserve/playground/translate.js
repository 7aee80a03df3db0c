import { request } from "./api.js";
import { addCard, connect, percent } from "./view.js";

const ROUND_MILLISECONDS = 350;

export function setUpTranslate(form, { translation }) {
  const { text, glossary, source, round } = form.elements;
  const rounds = form.querySelector(".rounds");
  const summary = form.querySelector(":scope > .note");
  source.append(...translation.languages.map((tag) => new Option(languageName(tag), tag)));

  const readBody = () => ({
    text: text.value,
    source: source.value,
    glossary: parseGlossary(glossary.value),
    trace: true,
  });

  connect(form, "translate", readBody, async (body, signal) => {
    rounds.hidden = true;
    summary.textContent = "";
    const [result] = (await (await request("translate", body, signal)).json()).results;
    const cards = Object.entries(result.translations).map(([tag, translated]) => {
      const card = addCard(form, languageName(tag));
      card.text.lang = tag;
      card.note.append(`confidence ${percent(translated.confidence)}`);
      return { tag, translated, ...card };
    });
    summary.append([`From ${languageName(result.source)}.`, ...result.warnings].join(" "));

    const last = result.trace.length;
    const show = (number) => {
      round.value = number;
      rounds.firstElementChild.textContent = `Insertion round ${number} of ${last}`;
      for (const { tag, translated, text } of cards) {
        text.textContent = number < last ? result.trace[number - 1][tag] : translated.text;
      }
    };
    let playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    round.max = last;
    round.oninput = () => {
      playing = false;
      show(round.valueAsNumber);
    };
    rounds.hidden = last < 2;
    show(playing ? Math.min(1, last) : last);
    while (playing && round.valueAsNumber < last) {
      await new Promise((resolve) => setTimeout(resolve, ROUND_MILLISECONDS));
      signal.throwIfAborted();
      if (playing) show(round.valueAsNumber + 1);
    }
  });
}

function parseGlossary(lines) {
  const glossary = Object.create(null);
  for (const line of lines.split("\n").filter((line) => line.trim())) {
    const [, language, term, words] = line.match(/^([^:]+):([^=]+)=(.+)$/)?.map((s) => s.trim()) ?? [];
    if (!words) throw new Error(`Write "${line}" in the form "de: dog = Vierbeiner".`);
    glossary[language] = { ...glossary[language], [term]: words };
  }
  return lines.trim() ? glossary : undefined;
}

function languageName(tag) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(tag);
  } catch {
    return tag; // a checkpoint may use tags that are no language code
  }
}
