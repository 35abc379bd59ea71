// Asks the host for one search under both rankers. All that it answers is set as text.
// The search is kept in the page's address, so Back, reloading and links all bring it back.

import { Plot } from "./plot.js";

const SHOWN = 10;
const MAX_NIGHTS = 365;
const OTHER = { formula: "live", live: "formula" };
const NAMES = { formula: "formula", live: "model" };
const EDGES = ["north", "south", "east", "west"];

const form = document.querySelector("form");
const fields = form.elements;
const byId = (id) => document.getElementById(id);
const market = await (await fetch("market")).json();
const cities = new Map(market.cities);
const plot = new Plot(byId("plot"), byId("draw"), search);
let bounds = null;
let latest = 0;

function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), { className });
  node.append(...children);
  return node;
}

function request() {
  const filters = {};
  if (fields.room_type.value) filters.room_type = [fields.room_type.value];
  if (fields.price.value) filters.price = { max: fields.price.valueAsNumber };
  return {
    ...(bounds ? { bounds } : { city: fields.city.value }),
    check_in: fields.check_in.value,
    check_out: fields.check_out.value,
    guests: fields.guests.valueAsNumber,
    filters,
  };
}

// What is wrong with the form, in a guest's words.
function fault() {
  const invalid = form.querySelector(":invalid");
  if (invalid) return `${invalid.labels[0].firstChild.textContent.trim()}: ${invalid.validationMessage}`;
  const nights = (fields.check_out.valueAsNumber - fields.check_in.valueAsNumber) / 86_400_000;
  if (nights < 1) return "Choose a check-out day that is after check-in.";
  return nights > MAX_NIGHTS ? `Choose a stay of up to ${MAX_NIGHTS} nights.` : null;
}

function row({ listing, position, values }, side, pages) {
  const others = pages[OTHER[side]].results;
  const there = others.find((result) => result.listing === listing)?.position ?? `${others.length + 1}+`;
  const rating = values.rating === null ? "new" : `★ ${values.rating.toFixed(2)} (${values.reviews})`;
  const item = element("li", "",
    element("span", "rank", position),
    element("span", "what", values.neighbourhood, " ", element("span", "soft", rating),
      element("small", "", values.room_type)),
    element("span", "price", Math.round(values.price).toLocaleString("en"),
      element("small", "", `${NAMES[OTHER[side]]} #${there}`)));
  item.dataset.listing = listing;
  item.title = `Listing ${listing} sleeps ${values.capacity}, ${values.distance_km} km from the centre`;
  return item;
}

// Without `pages` there are no results, so none of an earlier search stays under this one's name.
function show(status, { pages, failed } = {}) {
  const pins = [];
  for (const side of Object.keys(NAMES)) {
    const results = pages ? pages[side].results.slice(0, SHOWN) : [];
    byId(side).querySelector("ol").replaceChildren(...results.map((result) => row(result, side, pages)));
    for (const { listing, position, values } of results) {
      pins.push({ side, listing, position, place: [values.latitude, values.longitude] });
    }
  }
  plot.draw(cities.get(fields.city.value), pins, bounds);
  byId("whole").hidden = !bounds;
  byId("status").className = failed ? "failed" : "soft";
  byId("status").textContent = status;
  document.querySelector(".sides").ariaBusy = !pages && !failed;
  byId("empty").hidden = !pages || pages.live.found > 0;
  if (pages) byId("version").textContent = pages.live.model;
}

function explainEmpty() {
  const filtered = Boolean(fields.room_type.value || fields.price.value);
  const ways = [
    fields.price.value && "a higher top price",
    fields.room_type.value && "any room",
    bounds && "a wider area",
    fields.guests.valueAsNumber > 1 && "fewer guests",
    "other dates",
  ].filter(Boolean);
  const place = bounds ? `this part of ${fields.city.value}` : fields.city.value;
  const advice = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(ways);
  byId("why-empty").textContent = `Nothing in ${place} is free for this search. Try ${advice}.`;
  byId("loosen").hidden = !filtered;
}

async function answer() {
  const mine = ++latest;
  if (fault()) return show(fault(), { failed: true });
  show("Searching…");
  explainEmpty();
  const pages = await fetch(`compare?${new URLSearchParams({ search: JSON.stringify(request()) })}`)
    .then((reply) => reply.json())
    .catch(() => ({ error: "No answer. Is the demo still running?" }));
  if (mine !== latest) return;
  if (pages.error) show(pages.error, { failed: true });
  else show(`${pages.live.found.toLocaleString("en")} available`, { pages });
}

function search(area) {
  bounds = area;
  const query = `?${new URLSearchParams([...new FormData(form), ...Object.entries(bounds ?? {})])}`;
  if (query !== location.search) history.pushState(null, "", query);
  answer();
}

function followAddress() {
  const query = new URLSearchParams(location.search);
  for (const name of new FormData(form).keys()) fields[name].value = query.get(name) ?? market.search[name] ?? "";
  fields.city.value ||= market.search.city;
  fields.room_type.value ||= "";
  const [north, south, east, west] = EDGES.map((edge) => parseFloat(query.get(edge)));
  const onEarth = -90 <= south && south < north && north <= 90 && -180 <= west && west < east && east <= 180;
  bounds = onEarth ? { north, south, east, west } : null;
  answer();
}

fields.city.append(...[...cities.keys()].map((name) => new Option(name, name)));
fields.check_in.min = market.today;
byId("footer").textContent = `Today is ${market.today} in the simulation. Prices are for a night. ${market.credit}`;

form.addEventListener("submit", (event) => {
  event.preventDefault();
  search(bounds);
});
fields.city.addEventListener("change", () => search(null));
fields.room_type.addEventListener("change", () => search(bounds));
byId("whole").addEventListener("click", () => search(null));
byId("loosen").addEventListener("click", () => {
  fields.room_type.value = fields.price.value = "";
  search(bounds);
});
document.addEventListener("pointerover", (event) => {
  const listing = event.target.closest("[data-listing]")?.dataset.listing;
  for (const node of document.querySelectorAll("[data-listing]")) {
    node.classList.toggle("lit", node.dataset.listing === listing);
  }
});
addEventListener("popstate", followAddress);
followAddress();
