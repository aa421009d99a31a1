// Before arming: dry run or live spray, the doctor's findings, the nozzles and the model.

import {byId, element, onTap} from "./dom.js";
import {order, watch} from "./link.js";

watch(["dry_run"], ({dry_run}) => {
  byId("dry").ariaPressed = dry_run === true;
  byId("live").ariaPressed = dry_run === false;
});
onTap(byId("dry"), () => order("set_spray", {live: false}));
onTap(byId("live"), () => order("set_spray", {live: true}));

const findingRow = ({found, fix}) =>
  element("li", {className: fix ? "bad" : ""}, `${fix ? "✗" : "✓"} ${found}`, element("strong", {}, fix));

watch(["findings", "is_checking"], ({findings, is_checking}) => {
  byId("run-checks").textContent = is_checking ? "Checking…" : "Run the checks";
  byId("run-checks").disabled = is_checking;
  const bad = (findings ?? []).filter(({fix}) => fix);
  const good = (findings ?? []).filter(({fix}) => !fix);
  const passed = element("details", {}, element("summary", {}, `✓ ${good.length} checks passed`), ...good.map(findingRow));
  byId("findings").replaceChildren(...bad.map(findingRow), ...good.length ? [passed] : []);
});
onTap(byId("run-checks"), () => order("check"));

function nozzleButton(nozzle) {
  const button = element("button", {className: "plain"}, String(nozzle + 1));
  return onTap(button, async () => button.ariaPressed = Boolean(await order("test_nozzle", {nozzle})));
}

watch(["nozzles"], ({nozzles}) => {
  byId("nozzle-tests").hidden = !nozzles;
  byId("nozzles").replaceChildren(...Array.from({length: nozzles}, (_, nozzle) => nozzleButton(nozzle)));
});

watch(["models"], ({models}) => {
  byId("models").replaceChildren(...models.map(({name, is_chosen}) =>
    onTap(element("button", {className: "plain", ariaPressed: is_chosen}, name), () => order("choose_model", {name}))));
});
