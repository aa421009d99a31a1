// The gauges, the live picture and the map.

import {byId, element, onTap} from "./dom.js";
import {order, poll, watch} from "./link.js";

const PICTURE_MS = 250;
const MAP_MS = 1000;
const HAS_PICTURE = 200;
const ROBOT_SHARE = 0.03;  // Of the map's longer side.

const shown = selector => [...document.querySelectorAll(selector)].filter(each => !each.closest("[hidden]"));

watch(["gauges"], ({gauges}) => {
  byId("gauges").replaceChildren(...gauges.map(({name, text, is_low}) =>
    element("div", {className: is_low ? "low" : ""}, element("dt", {}, name), element("dd", {}, text))));
});
watch(["has_tank"], ({has_tank}) => byId("refill").hidden = !has_tank);
onTap(byId("refill"), () => order("refill"));

// An old picture must never pass for a live one.
function showPicture(blob) {
  for (const picture of document.querySelectorAll(".picture")) {
    URL.revokeObjectURL(picture.src);
    if (blob && !picture.closest("[hidden]")) picture.src = URL.createObjectURL(blob);
    else picture.removeAttribute("src");
  }
}
watch(["linked"], () => showPicture(null));
poll("/picture", PICTURE_MS, () => shown(".picture").length, async response => {
  showPicture(response.status === HAS_PICTURE ? await response.blob() : null);
});

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

const closed = rings => rings.map(ring => `M${ring.join("L")}Z`).join("");

function robotMark([x, y, yaw], size) {
  if (yaw === undefined) return shape("circle", {class: "robot", cx: x, cy: y, r: 0.7 * size});
  const transform = `translate(${x} ${y}) rotate(${yaw * 180 / Math.PI}) scale(${size})`;
  return shape("polygon", {class: "robot", points: "1.3,0 -1,0.9 -0.5,0 -1,-0.9", transform});
}

function drawMap(svg, {box, field, no_spray, outline, overview, robot}) {
  if (!box) return svg.replaceChildren();
  const [left, bottom, width, height] = box;
  const northUp = shape("g", {transform: "scale(1 -1)"});
  northUp.append(shape("path", {class: "field", d: closed(field)}));
  if (overview) {
    const {uri, x, y, side} = overview;
    northUp.append(shape("image", {href: uri, x, y, width: side, height: side}));
  }
  northUp.append(shape("path", {class: "no-spray", d: closed(no_spray)}));
  northUp.append(shape("polyline", {class: "outline", points: outline.join(" ")}));
  if (robot) northUp.append(robotMark(robot, ROBOT_SHARE * Math.max(width, height)));
  svg.setAttribute("viewBox", [left, -bottom - height, width, height].join(" "));
  svg.replaceChildren(northUp);
}

poll("/map", MAP_MS, () => shown(".map").length, async response => {
  const map = await response.json();
  for (const svg of shown(".map")) drawMap(svg, map);
});
