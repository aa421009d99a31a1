// The joystick, outlining, and recording a drive.

import {byId, decimal, onTap, setOptions} from "./dom.js";
import {order, say, state, watch} from "./link.js";

const PUSH_MS = 50;
const DEAD_ZONE = 0.12;
const pad = byId("joystick");
let finger = null;
let push = null;

const isUsable = () => state.linked && state.has_joystick && !["offline", "disarmed"].includes(state.phase);
const beyondDeadZone = share => Math.abs(share) < DEAD_ZONE ? 0 : share;

function follow({clientX, clientY}) {
  const {left, top, width} = pad.getBoundingClientRect();
  const reach = (width - byId("knob").offsetWidth) / 2;
  const x = (clientX - left - width / 2) / reach;
  const y = (clientY - top - width / 2) / reach;
  const excess = Math.max(Math.hypot(x, y), 1);
  push = {forward: beyondDeadZone(-y / excess), left: beyondDeadZone(-x / excess)};
  byId("knob").style.translate = `${reach * x / excess}px ${reach * y / excess}px`;
}

function release() {
  if (finger === null) return;
  finger = push = null;
  byId("knob").style.translate = "";
  say({kind: "release"});
}

pad.addEventListener("pointerdown", event => {
  if (!isUsable() || finger !== null) return;
  finger = event.pointerId;
  pad.setPointerCapture(finger);
  follow(event);
});
pad.addEventListener("pointermove", event => event.pointerId === finger && follow(event));
for (const ending of ["pointerup", "pointercancel", "lostpointercapture"]) {
  pad.addEventListener(ending, event => event.pointerId === finger && release());
}
pad.addEventListener("contextmenu", event => event.preventDefault());
addEventListener("blur", release);
document.addEventListener("visibilitychange", release);
setInterval(() => push && say({kind: "push", ...push, time: state.time}), PUSH_MS);

watch(["linked", "phase", "has_joystick"], ({linked, has_joystick}) => {
  if (!isUsable()) release();
  pad.classList.toggle("locked", !isUsable());
  byId("joystick-note").textContent = isUsable() || !linked ? "" : has_joystick ? "Arm first" : "Another phone";
});

const form = byId("outline");
const inputs = form.elements;
watch(["outline_points"], ({outline_points}) => {
  form.hidden = outline_points === null;
  byId("begin-outline").hidden = !form.hidden;
  byId("outline-count").textContent = `Points so far: ${outline_points}. The outline follows the antenna.`;
});
watch(["fields"], ({fields}) => setOptions(inputs.field, fields.map(({name}) => [name, name])));
onTap(byId("begin-outline"), () => order("begin_outline"));
onTap(byId("drop-outline"), () => order("drop_outline"));
inputs.kind.addEventListener("change", () => {
  byId("outline-zone").hidden = inputs.kind.value === "field";
  byId("outline-name").hidden = inputs.kind.value !== "field";
});
form.addEventListener("submit", event => {
  event.preventDefault();
  if (inputs.kind.value === "field") order("outline_field", {name: inputs.name.value});
  else order("outline_zone", {field: inputs.field.value, zone: inputs.kind.value, buffer_m: decimal(inputs.buffer_m.value)});
});

watch(["is_recording", "drive"], ({is_recording, drive}) => {
  byId("record").textContent = is_recording ? "End the recording" : "Record a drive";
  byId("record").ariaPressed = is_recording;
  byId("recorded").textContent = drive && !is_recording ? `Give this drive to weed adapt: ${drive}` : "";
});
onTap(byId("record"), () => order("record", {on: !state.is_recording}));
