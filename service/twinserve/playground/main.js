import { request } from "./api.js";
import { setUpFiles } from "./files.js";
import { setUpGenerate } from "./generate.js";
import { setUpScore } from "./score.js";
import { setUpTranslate } from "./translate.js";

const VIEWS = {
  generate: setUpGenerate,
  translate: setUpTranslate,
  files: setUpFiles,
  score: setUpScore,
};
const RETRY_MILLISECONDS = 2000;

const status = document.querySelector("#status");
const formOf = (name) => document.querySelector(`[data-view="${name}"]`);

async function waitForModels() {
  for (;;) {
    try {
      return await (await request("models")).json();
    } catch (failure) {
      status.textContent = failure.message;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

function showView() {
  const shown = Object.keys(VIEWS).find((name) => location.hash === `#${name}`) ?? "generate";
  for (const name of Object.keys(VIEWS)) {
    formOf(name).hidden = name !== shown;
    document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === shown ? "page" : null;
  }
}

const models = await waitForModels();
const { steering, translation } = models;
status.textContent = `${steering.name} (${steering.precision}) and ${translation.name} on ${steering.device}`;
document.querySelector("#key-field").hidden = !models.requires_key;
for (const [name, setUp] of Object.entries(VIEWS)) setUp(formOf(name), models);
addEventListener("hashchange", showView);
showView();
