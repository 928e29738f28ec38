// There is no rehearsed SDK for this provider, so this calls its REST API.
const API = "__API__";

function fill(value, known) {
  if (typeof value === "string") return value.replace(/\{(\w+)\}/g, (slot, name) => known[name] ?? slot);
  if (Array.isArray(value)) return value.map((item) => fill(item, known));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, fill(item, known)]));
}

function encode(request) {
  if (API.encoding === "json") return new Blob([JSON.stringify(request)], { type: "application/json" });
  const form = API.encoding === "form" ? new URLSearchParams() : new FormData();
  for (const [name, value] of Object.entries(request)) form.append(name, value);
  return form;
}

function authorization(key) {
  if (API.scheme === "basic") return `Basic ${btoa(API.user ? `${API.user}:${key}` : `${key}:`)}`;
  return API.scheme === "bearer" ? `Bearer ${key}` : key;
}

export function buildRequest(email) {
  return fill(API.request, { ...process.env, ...email });
}

export async function discover(env, recipient) {
  return { sender: recipient };
}

export async function send(request, env) {
  const headers = { [API.header]: authorization(env[API.credential]) };
  const response = await fetch(fill(API.url, env), { method: API.method, headers, body: encode(request) });
  const text = await response.text();
  return { httpStatus: response.status, error: response.ok ? null : text || response.statusText };
}

export const BLOCKED = /verif|approv|quota|not found/i;
