import { Refusal } from "./api.js";
import { addControls, write } from "./controls.js";
import { clearOutput, connect } from "./form.js";
import { addCard } from "./view.js";

const REPLY_TOKENS = 200;

export function setUpChat(form, { steering }) {
  const readControls = addControls(form, steering);
  const { messages: draft, forget, max_tokens } = form.elements;
  max_tokens.value = REPLY_TOKENS;
  let history = [];

  const addMessage = ({ role, content }) => {
    const isOwn = role === "user";
    const card = addCard(form, isOwn ? "You" : steering.name, { copyable: !isOwn });
    card.card.classList.toggle("own", isOwn);
    card.text.append(content);
    return card;
  };

  const readBody = () => {
    history.forEach(addMessage);
    if (!draft.value.trim()) throw new Refusal("Type a message.", "messages");
    return { messages: [...history, { role: "user", content: draft.value }], ...readControls() };
  };

  connect(form, "generate", readBody, (body, signal) => {
    const answer = { role: "assistant", content: "" };
    addMessage(body.messages.at(-1));
    const card = addMessage(answer);
    const follow = () => card.card.scrollIntoView({ block: "nearest" });
    follow();
    return write(card, body, signal, (text) => {
      // Not sooner, so that a message that is refused can be mended and sent again.
      if (history.at(-1) !== answer) [history, draft.value] = [[...body.messages, answer], ""];
      answer.content += text;
      follow();
    });
  });

  draft.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  forget.onclick = () => {
    form.querySelector(".stop").click();
    history = [];
    clearOutput(form);
    draft.focus();
  };
}
