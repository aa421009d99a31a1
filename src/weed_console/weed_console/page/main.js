// What is always in view: the banner, the advice, the tabs, and the two large buttons.

import {byId, element} from "./dom.js";
import {connect, order, say, state, watch} from "./link.js";
import "./work.js";
import "./drive.js";
import "./job.js";
import "./check.js";

const PHASES = {
  offline: {text: "Robot is off", button: "Arm"},
  disarmed: {text: "Stopped", button: "Arm", order: "arm"},
  ready: {text: "Armed", button: "Start", order: "start"},
  working: {text: "Working", button: "Pause", order: "pause"},
  paused: {text: "Paused", button: "Resume", order: "start"},
  finished: {text: "Finished", button: "Start", order: "start"},
};
const NO_LINK = {why: "This phone has lost the robot.", remedy: "Go nearer. A job goes on meanwhile, and STOP cannot reach it."};
const SETTLE_MS = 700;  // A double tap must not arm the robot and start it too.
let changedAt = 0;

watch(["linked", "phase", "dry_run"], ({linked, phase, dry_run}) => {
  const spray = !linked || dry_run === null ? "" : dry_run ? "dry" : "live";
  byId("banner").className = spray;
  byId("spray").textContent = {dry: "DRY RUN", live: "LIVE SPRAY", "": linked ? "" : "NO LINK"}[spray];
  byId("phase").textContent = linked ? PHASES[phase].text : "";
});

watch(["linked", "phase", "has_begun"], ({linked, phase, has_begun}) => {
  const label = phase === "ready" && has_begun ? "Resume" : PHASES[phase].button;
  if (byId("go").textContent !== label) changedAt = performance.now();
  byId("go").textContent = label;
  byId("go").disabled = !(linked && PHASES[phase].order);
});

watch(["linked", "advice"], ({linked, advice}) => {
  byId("advice").replaceChildren(...(linked ? advice : [NO_LINK]).map(({why, remedy, detail = ""}) =>
    element("div", {className: "advice"}, element("strong", {}, why), remedy, element("small", {}, detail))));
});

byId("go").addEventListener("click", () => {
  const wanted = PHASES[state.phase].order;
  if (wanted === "pause" || performance.now() - changedAt > SETTLE_MS) order(wanted);
});

// On the touch itself, and by both ways, in case one is down.
function stop() {
  say({kind: "stop"});
  order("stop");
}
byId("stop").addEventListener("pointerdown", stop);
byId("stop").addEventListener("click", ({detail}) => detail === 0 && stop());  // From a keyboard.

function showTab() {
  const tabs = [...document.querySelectorAll("nav button")];
  const wanted = tabs.find(tab => `#${tab.dataset.tab}` === location.hash) ?? tabs[0];
  for (const tab of tabs) {
    tab.ariaPressed = tab === wanted;
    byId(tab.dataset.tab).hidden = tab !== wanted;
  }
  // Advice comes and goes, and must not move the joystick under a finger.
  if (wanted.dataset.tab === "drive") byId("joystick").after(byId("advice"));
  else document.querySelector("main").prepend(byId("advice"));
  document.querySelector("main").scrollTop = 0;
}
for (const tab of document.querySelectorAll("nav button")) {
  tab.addEventListener("click", () => {
    history.replaceState(null, "", `#${tab.dataset.tab}`);
    showTab();
  });
}
showTab();
connect();
