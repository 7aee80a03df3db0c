// Talking to the server that served this page.

const key = () => document.querySelector("#key").value.trim();

export async function request(path, body, signal) {
  const headers = key() ? { Authorization: `Bearer ${key()}` } : {};
  const options = body ? { method: "POST", body: JSON.stringify(body), headers, signal } : {};
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => null);
  throw new Error(reply?.error?.message ?? `The server answered ${response.status}.`);
}

export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const blocks = (unfinished + read.value).split("\n\n");
    unfinished = blocks.pop();
    for (const data of blocks.map((block) => block.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const event = JSON.parse(data);
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
  throw new Error("The connection broke before the text was finished.");
}

export function curl(path, body) {
  const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
  const header = key() ? ` -H "Authorization: Bearer $TWINSERVE_API_KEY"` : "";
  const url = new URL(path, location.href);
  return `curl ${body.stream ? "-N " : ""}${url}${header} -d ${quote(JSON.stringify(body))}`;
}
