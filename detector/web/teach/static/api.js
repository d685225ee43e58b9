// Requests to the server. A failure carries a message for the user.

export class Refusal extends Error {}

async function request(path, query = {}, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  let response;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options);
  } catch {
    throw new Error(`detector teach does not answer. Keep this tab open, and start it with --port ${location.port}.`);
  }
  if (response.ok) return response;
  if (response.status === 403) throw new Error("Another folder is being taught on this port now. Start the first one again.");
  const { detail } = await response.json().catch(() => ({}));
  const message = typeof detail === "string" ? detail : `The server answered ${response.status}.`;
  throw [400, 413, 422].includes(response.status) ? new Refusal(message) : new Error(message);
}

export const get = async (path, query) => (await request(path, query)).json();
export const post = async (path, body, query) => (await request(path, query, body)).json();

/** A URL to give back with `URL.revokeObjectURL`. */
export async function picture(image, small = false) {
  return URL.createObjectURL(await (await request("picture", { image, small })).blob());
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
