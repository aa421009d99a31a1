// The job's details, its record, and the list of fields.

import {byId, decimal, element, onTap, setOptions} from "./dom.js";
import {order, post, state, watch} from "./link.js";

const HECTARE_M2 = 10000;
const inputs = byId("job-form").elements;

function listFields({fields, job}, wanted) {
  const names = new Set([job?.details.field ?? "", ...fields.map(({name}) => name)]);
  setOptions(inputs.field, [...names].map(name => [name, name || "No field"]), wanted);
}

watch(["job"], ({job}) => {
  byId("job-title").textContent = job ? `Job ${job.id}` : "No job yet";
  listFields(state, job?.details.field);
  for (const [name, value] of Object.entries(job?.details ?? {})) inputs[name].value = value || "";
  const numbers = Array.from({length: job?.id ?? 0}, (_, index) => String(job.id - index));
  setOptions(byId("record-job"), numbers.map(number => [number, number]), numbers[0]);
});

function saveJob(is_new) {
  const details = Object.fromEntries(new FormData(byId("job-form")));
  for (const input of inputs) {
    if (input.inputMode === "decimal") details[input.name] = decimal(input.value);
  }
  if (!is_new) details.field = state.job?.details.field ?? "";
  order("save_job", {details, is_new});
}
byId("job-form").addEventListener("submit", event => event.preventDefault());
onTap(byId("new-job"), () => saveJob(true), () => state.has_begun);
onTap(byId("amend-job"), () => saveJob(false));

onTap(byId("export"), async () => {
  const job = byId("record-job").value;
  const link = (path, text, how) => element("a", {className: "button", href: `/records/job-${job}${path}`, ...how}, text);
  byId("links").replaceChildren("One moment…");
  const isMade = await order("export", {job});
  byId("links").replaceChildren(...isMade ? [
    link("/record.html", "Record to print", {target: "_blank"}),
    link("/record.csv", "record.csv", {download: ""}),
    link("/report.html", "Report of the day", {target: "_blank"}),
    link(".zip", "All files, with the maps", {download: ""}),
  ] : []);
});

function fieldRow({name, area_m2, zones}) {
  const remove = element("button", {className: "plain"}, "Remove");
  remove.dataset.confirm = "Sure?";
  const facts = `${(area_m2 / HECTARE_M2).toFixed(area_m2 < HECTARE_M2 / 10 ? 3 : 2)} ha` + (zones ? `, zones: ${zones}` : "");
  const about = element("span", {}, element("strong", {}, name), element("br", {}), facts);
  return element("li", {}, about, onTap(remove, () => order("remove_field", {name})));
}

watch(["fields"], ({fields}) => {
  listFields(state);
  byId("fields").replaceChildren(...fields.map(fieldRow));
});

byId("import").addEventListener("change", async ({target}) => {
  const upload = new FormData();
  for (const file of target.files) upload.append("file", file);
  await post("/import", upload);
  target.value = "";
});
