// Talking to the server that served this page.

const key = () => document.querySelector("#key").value.trim();

const BROKEN = "The connection broke before the reply was finished.";

// An error that the user can mend, with the name of the field at fault if there is one.
export class Refusal extends Error {
  constructor(message, field) {
    super(message);
    this.field = field;
  }
}

async function request(path, body, signal) {
  const headers = { Accept: "application/json", ...(key() && { Authorization: `Bearer ${key()}` }) };
  const content = body instanceof FormData ? body : JSON.stringify(body);
  const options = body ? { method: "POST", body: content, headers, signal } : {};
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const field = response.status === 401 ? "key" : error?.param?.match(/^\w*/)[0];
  throw new Refusal(error?.message ?? `The server answered ${response.status}.`, field);
}

export async function reply(path, body, signal) {
  return (await request(path, body, signal)).json().catch(() => {
    throw new Error(BROKEN);
  });
}

export async function* events(path, body, signal) {
  const reader = (await request(path, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => reader.read().catch(() => ({ done: true }));
  let unfinished = "";
  for (let read = await next(); !read.done; read = await next()) {
    const blocks = (unfinished + read.value).split("\n\n");
    unfinished = blocks.pop();
    for (const data of blocks.map((block) => block.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const event = JSON.parse(data);
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
  throw new Error(BROKEN);
}

export function curl(path, body) {
  const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
  const header = key() ? ` -H "Authorization: Bearer $TWINSERVE_API_KEY"` : "";
  const url = new URL(path, location.href);
  if (body instanceof FormData) {
    const fields = [...body].map(([name, value]) =>
      value instanceof File ? `${name}=@${JSON.stringify(value.name)}` : `${name}=${value}`,
    );
    return `curl ${url}${header}${fields.map((field) => ` -F ${quote(field)}`).join("")}`;
  }
  return `curl ${body.stream ? "-N " : ""}${url}${header} -d ${quote(JSON.stringify(body))}`;
}
