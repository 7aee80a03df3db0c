import { Refusal, reply } from "./api.js";
import { connect, showFailure, showSent } from "./form.js";
import { languageName, offerLanguages } from "./languages.js";
import { addCard, element, listWarnings } from "./view.js";

const PATH = "translate/file";
const PREVIEW_CHARACTERS = 300;

const links = [];

export function setUpFiles(form, { translation, limits }) {
  const { file, glossary, source, formality } = form.elements;
  const readTargets = offerLanguages(form, translation);
  acceptDrops(form);

  const readBodies = async () => {
    if (!file.files.length) throw new Refusal("Choose a file, or drop one on the page.", "file");
    const targets = readTargets();
    const [chosen, terms] = [await requireUnchanged(file), await requireUnchanged(glossary)];
    // The server would hang up in the middle of the upload, and the browser would not say why.
    if (chosen.size + (terms?.size ?? 0) > limits.max_file_bytes) {
      throw new Refusal(`The limit is ${limits.max_file_bytes.toLocaleString("en")} bytes. Split the file.`, "file");
    }
    return targets.map((target) => {
      const body = new FormData();
      const fields = { file: chosen, target, source: source.value, formality: formality.value, glossary: terms, report: "true" };
      for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
      return body;
    });
  };

  connect(form, PATH, readBodies, async (bodies, signal) => {
    links.splice(0).forEach(URL.revokeObjectURL);
    const [summary, shown] = [form.querySelector(".summary"), []];
    let from = source.value;
    // One by one, since two large files fill the server's queue.
    for (const body of bodies) {
      const target = body.get("target");
      if (target === from) continue;
      summary.textContent = `Translating into ${languageName(target)}…`;
      const translated = await reply(PATH, body, signal);
      from = translated.source;
      if (target === from) continue;
      showFile(addCard(form, languageName(target)), translated);
      shown.push(body);
    }
    if (!shown.length) throw new Refusal(`The file is in ${languageName(from)} already. Tick another language.`, "target");
    summary.textContent = `From ${languageName(from)}.`;
    showSent(form, PATH, shown);
  });
}

// A page may read a file only as it was when it was chosen. Choosing it again goes on from here.
async function requireUnchanged(input) {
  const [chosen] = input.files;
  try {
    await chosen?.slice(0, 1).arrayBuffer();
    return chosen;
  } catch {
    input.value = "";
    input.addEventListener("change", () => input.form.requestSubmit(), { once: true });
    input.click();
    throw new Refusal(`“${chosen.name}” has changed since you chose it. Choose it again.`, input.name);
  }
}

// Anywhere on the page, or the browser would leave it to show the file.
function acceptDrops(form) {
  const zone = form.querySelector(".drop");
  const onFiles = (name, act) =>
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files") || event.target === form.elements.glossary) return;
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      act?.(event.dataTransfer.files);
    });
  onFiles("dragover");
  onFiles("dragleave");
  onFiles("drop", (files) => {
    location.hash = "#files";
    dispatchEvent(new Event("hashchange")); // now, since a hidden view cannot be scrolled to
    if (files.length > 1) return showFailure(form, new Refusal("Drop one file at a time.", "file"));
    form.elements.file.files = files;
    form.requestSubmit();
  });
}

function showFile(card, { name, text, base64, translated, kept, findings }) {
  const preview = text.slice(0, PREVIEW_CHARACTERS) + (text.length > PREVIEW_CHARACTERS ? "…" : "");
  const content = base64 ? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)) : text;
  card.text.append(download(name, content), preview && element("code", { className: "preview" }, preview));
  card.note.append(`${translated} translated`, kept ? ` · ${kept} kept` : "");
  if (!findings.length) return;
  const lines = findings.map(({ line, text, message }) =>
    [line && `Line ${line}`, text && `“${text}”`, message].filter(Boolean).join(": "),
  );
  card.note.append(
    " · ",
    download(`${name}.review.txt`, `${lines.join("\n")}\n`, "Download the report"),
    element("details", {}, element("summary", {}, `${findings.length} to review`), listWarnings(lines)),
  );
}

function download(name, content, title = name) {
  links.push(URL.createObjectURL(new Blob([content], { type: "application/octet-stream" })));
  return element("a", { href: links.at(-1), download: name }, title);
}
