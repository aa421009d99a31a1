// The link to the robot: its news over a socket, and orders as requests.

import {toast} from "./dom.js";

const SILENT_MS = 1500;
const RETRY_MS = 1000;
const FORBIDDEN = 403;
const NO_LINK = "The robot cannot be reached. Use its own emergency stop if you must.";

export const state = {linked: false};
const watchers = [];
let socket;
let silence;

// Runs `show` whenever one of these parts of the state has changed.
export function watch(keys, show) {
  watchers.push({keys, show});
}

function take(changed) {
  Object.assign(state, changed);
  for (const {keys, show} of watchers) {
    if ("phase" in state && keys.some(key => key in changed)) show(state);
  }
}

function lose() {
  clearTimeout(silence);
  socket.onmessage = socket.onclose = null;
  socket.close();
  take({linked: false});
  setTimeout(connect, RETRY_MS);
}

export function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/socket`);
  socket.onclose = lose;
  socket.onmessage = ({data}) => {
    clearTimeout(silence);
    silence = setTimeout(lose, SILENT_MS);
    take({...JSON.parse(data), ...(state.linked ? {} : {linked: true})});
  };
  silence = setTimeout(lose, 4 * SILENT_MS);
}

export function say(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

// Shows the robot's answer, and says whether it agreed.
export async function post(path, body) {
  try {
    const response = await fetch(path, {method: "POST", body});
    if (response.status === FORBIDDEN) location.reload();
    const isJson = response.headers.get("Content-Type").includes("json");
    toast(isJson ? (await response.json()).message : await response.text(), !response.ok);
    return response.ok;
  } catch {
    toast(NO_LINK, true);
    return false;
  }
}

// It carries the time of the last news, from which the robot knows an order that was held back.
export function order(name, values = {}) {
  if (!state.linked && name !== "stop") return toast(NO_LINK, true);
  return post(`/orders/${name}`, JSON.stringify({...values, time: state.time}));
}

// Fetches a path again and again while `isWanted`, each time after the last answer.
export async function poll(path, periodMs, isWanted, show) {
  while (true) {
    if (state.linked && !document.hidden && isWanted()) {
      await fetch(path, {signal: AbortSignal.timeout(4 * SILENT_MS)}).then(show).catch(() => {});
    }
    await new Promise(resolve => setTimeout(resolve, periodMs));
  }
}
