import { reply } from "./api.js";
import { setUpChat } from "./chat.js";
import { setUpFiles } from "./files.js";
import { setUpGenerate } from "./generate.js";
import { setUpScore } from "./score.js";
import { setUpTranslate } from "./translate.js";

const RETRY_MILLISECONDS = 2000;

const status = document.querySelector("#status");

async function waitForModels() {
  for (;;) {
    try {
      return await reply("models");
    } catch (failure) {
      status.textContent = failure.message;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

const models = await waitForModels();
const { steering, translation } = models;
const names = [steering && `${steering.name} (${steering.precision}, ${steering.device})`, ...(translation?.translators ?? []).map(({ name }) => name)];
status.textContent = names.filter(Boolean).join(" · ");
document.querySelector("#key-field").hidden = !models.requires_key;

const views = [
  ["generate", steering, setUpGenerate],
  ["chat", steering?.chat, setUpChat],
  ["translate", translation, setUpTranslate],
  ["files", translation, setUpFiles],
  ["score", steering, setUpScore],
].flatMap(([name, isServed, setUp]) => {
  const form = document.querySelector(`[data-view="${name}"]`);
  const link = document.querySelector(`nav [href="#${name}"]`);
  link.hidden = !isServed;
  if (isServed) setUp(form, models);
  return isServed ? [{ form, link }] : [];
});

function showView() {
  const shown = views.find(({ link }) => link.hash === location.hash) ?? views[0];
  for (const view of views) {
    view.form.hidden = view !== shown;
    view.link.ariaCurrent = view === shown ? "page" : null;
  }
}

addEventListener("hashchange", showView);
showView();
