import { Refusal, request } from "./api.js";
import { connect } from "./form.js";
import { addCard, element, languageName, listWarnings } from "./view.js";

const PREVIEW_CHARACTERS = 600;
const LISTED_FINDINGS = 50;

export function setUpFiles(form, { translation, limits }) {
  const { file, glossary, source } = form.elements;
  source.append(...translation.languages.map((tag) => new Option(languageName(tag), tag)));
  const boxes = translation.languages.map((tag, index) => addTarget(form, tag, index > 0));
  acceptDrops(form);

  const readBodies = () => {
    const [chosen, terms] = [file.files[0], glossary.files[0]];
    const targets = boxes.filter((box) => box.checked).map((box) => box.value);
    if (!chosen) throw new Refusal("Choose a file, or drop one on the page.", "file");
    if (!targets.length) throw new Refusal("Tick a language under “Into”.");
    // The server would hang up in the middle of the upload, and the browser would not say why.
    if (chosen.size + (terms?.size ?? 0) > limits.max_file_bytes) {
      throw new Refusal(`The limit is ${limits.max_file_bytes.toLocaleString("en")} bytes. Split the file.`, "file");
    }
    return targets.map((target) => {
      const body = new FormData();
      const fields = { file: chosen, target, source: source.value, glossary: terms, report: "true" };
      for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
      return body;
    });
  };

  const links = [];
  connect(form, "translate/file", readBodies, async (bodies, signal) => {
    links.splice(0).forEach(URL.revokeObjectURL);
    // One by one, since two large files fill the server's queue.
    for (const body of bodies) {
      const [summary, name] = [form.querySelector(".summary"), languageName(body.get("target"))];
      summary.textContent = `Translating into ${name}…`;
      const reply = await (await request("translate/file", body, signal)).json();
      links.push(URL.createObjectURL(new Blob([reply.text], { type: "application/octet-stream" })));
      showFile(addCard(form, name), reply, links.at(-1));
      summary.textContent = `From ${languageName(reply.source)}.`;
    }
  });
}

function addTarget(form, tag, checked) {
  const box = element("input", { type: "checkbox", name: "target", value: tag, checked });
  form.querySelector(".targets").append(element("label", {}, box, languageName(tag)));
  return box;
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
    if (files.length > 1) return form.querySelector(".error").replaceChildren("Drop one file at a time.");
    form.elements.file.files = files;
    form.requestSubmit();
  });
}

function showFile(card, { name, text, translated, kept, findings }, href) {
  const preview = text.slice(0, PREVIEW_CHARACTERS) + (text.length > PREVIEW_CHARACTERS ? "…" : "");
  card.text.append(element("a", { href, download: name }, name), element("code", { className: "preview" }, preview));
  card.note.append(`${translated} translated`, kept ? ` · ${kept} kept` : "");
  if (!findings.length) return;
  const lines = findings
    .slice(0, LISTED_FINDINGS)
    .map(({ line, text, message }) => [line && `Line ${line}`, text && `“${text}”`, message].filter(Boolean).join(": "));
  if (findings.length > lines.length) lines.push(`${findings.length - lines.length} more`);
  card.note.append(element("details", {}, element("summary", {}, `${findings.length} to review`), listWarnings(lines)));
}
