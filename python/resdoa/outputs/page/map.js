// SPDX-License-Identifier: GPL-3.0-or-later
// Draws the state that map_state.py makes. Names come from other people: they only ever go into textContent.

const POLL_MS = 1000;
const PATIENCE_MS = 8000;
const OSM = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';
const BACKGROUNDS = {
  streets: ["https://tile.openstreetmap.org/{z}/{x}/{y}.png", { maxNativeZoom: 19, attribution: OSM }],
  terrain: [
    "https://{s}.tile.opentopomap.org/{z}/{x}/{y}.png",
    { maxNativeZoom: 17, attribution: `${OSM}, SRTM, © <a href="https://opentopomap.org">OpenTopoMap</a> (CC BY-SA)` },
  ],
};

const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const stored = JSON.parse(byId("states").textContent);
// Every update draws the labels anew, and with fading the old ones would linger under them.
const map = L.map("map", { maxZoom: 19, zoomSnap: 0.25, fadeAnimation: false }).setView([20, 0], 2);
const drawing = L.layerGroup().addTo(map);
let background = null;
let frequency = null;
let state = null;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function length(metres) {
  return metres < 1000 ? `${Math.ceil(metres)} m` : `${(metres / 1000).toFixed(1)} km`;
}

const degrees = (angle) => `${((Math.round(angle) % 360) + 360) % 360}°`;
const megahertz = (hertz) => (hertz ? `${(hertz / 1e6).toFixed(4)} MHz` : "Unknown frequency");

// A point some way along a bearing, good enough for drawing over short distances.
function along([latitude, longitude], bearing, metres) {
  const [east, south] = onDial(bearing, metres / 111195);
  return [latitude - south, longitude + east / Math.cos((latitude * Math.PI) / 180)];
}

function drawStation({ name, trail, heading }) {
  L.polyline(trail, { color: colour("own"), weight: 3, interactive: false }).addTo(drawing);
  const arrow = element("div", "", heading === null ? "arrow unturned" : "arrow");
  arrow.style.transform = `rotate(${heading ?? 0}deg)`;
  const icon = L.divIcon({ html: arrow, className: "", iconSize: [24, 24] });
  const marker = L.marker(trail.at(-1), { icon, keyboard: false }).addTo(drawing);
  if (name) marker.bindTooltip(element("span", name), { permanent: true, direction: "bottom", offset: [0, 10] });
}

function drawMap() {
  drawing.clearLayers();
  for (const [latitude, longitude, toLatitude, toLongitude, explained] of state.lines) {
    const opacity = state.lines.length < 20 ? 0.8 : 0.22;
    const style = explained ? { color: colour("heard"), opacity } : { color: "#777", opacity, dashArray: "3 5" };
    const ends = [[latitude, longitude], [toLatitude, toLongitude]];
    L.polyline(ends, { weight: 1, interactive: false, ...style }).addTo(drawing);
  }
  for (const { image, bounds } of state.shadings) L.imageOverlay(image, bounds).addTo(drawing);
  for (const outline of state.wedges) {
    L.polygon(outline, { color: "#f59a3c", stroke: false, fillOpacity: 0.3, interactive: false }).addTo(drawing);
  }
  const now = state.now;
  if (now && now.latitude !== null && now.heading !== null && !now.stale_fix) {
    const here = [now.latitude, now.longitude];
    const reach = 1.1 * Math.min(state.fixes[0]?.distance_m ?? 2000, 20000);
    for (const angle of now.angles) {
      L.polyline([here, along(here, now.heading + angle, reach)], { color: colour("heard"), weight: 3 }).addTo(drawing);
    }
  }
  state.stations.forEach(drawStation);
  state.fixes.forEach((fix, index) => {
    if (!fix.has_range) return;
    const place = [fix.latitude, fix.longitude];
    L.circle(place, { radius: fix.radius_m, color: colour("fix"), weight: 2, fill: false }).addTo(drawing);
    const icon = L.divIcon({ html: element("div", index + 1, "number"), className: "", iconSize: [22, 22] });
    L.marker(place, { icon, keyboard: false }).addTo(drawing);
  });
}

function fit() {
  // A driver who closes in needs the streets nearby, not the way there.
  const [best] = state.fixes;
  const isNear = (point) => map.distance(point, [best.latitude, best.longitude]) < 3 * best.distance_m + 100;
  const wanted = state.now && best?.has_range ? isNear : () => true;
  const bounds = L.latLngBounds(state.stations.flatMap(({ trail }) => [...trail.filter(wanted), trail.at(-1)]));
  if (!bounds.isValid()) return;
  for (const fix of state.fixes.filter(({ has_range }) => has_range)) {
    bounds.extend(L.latLng(fix.latitude, fix.longitude).toBounds(2 * fix.radius_m));
  }
  if (!state.fixes.some(({ has_range }) => has_range)) bounds.extend(bounds.getCenter().toBounds(2000));
  // It moves only when it must, since a map that creeps is hard to read.
  const fits = map.getBounds().contains(bounds) && map.getBoundsZoom(bounds) < map.getZoom() + 1;
  if (!fits) map.fitBounds(bounds, { paddingTopLeft: [30, 60], paddingBottomRight: [30, 40], animate: false });
}

function fixItem(fix, index) {
  const [item, text] = [element("li", ""), element("div", "")];
  if (fix.has_range) {
    text.append(element("strong", `${length(fix.distance_m)} at ${degrees(fix.bearing)}`));
    text.append(element("span", `within ${length(fix.radius_m)} (95%)`));
    text.append(element("small", `${fix.latitude.toFixed(5)}, ${fix.longitude.toFixed(5)}`, "place"));
  } else {
    text.append(element("strong", `Bearing ${degrees(fix.bearing)}`));
    text.append(element("span", "No range yet: move across this line"));
  }
  if (!index && fix.mounting_error !== undefined) {
    text.append(element("small", `Mounting error ${fix.mounting_error.toFixed(1)}°`));
  }
  item.append(element("div", index + 1, "number"), text);
  return item;
}

// A list is changed in place, so that a tap, the focus or a selection outlives an update.
function update(list, items) {
  items.forEach((item, index) => {
    const old = list.children[index];
    if (!old) list.append(item);
    else if (old.dataset.key !== item.dataset.key) old.replaceWith(item);
    else if (old.innerHTML !== item.innerHTML) old.replaceChildren(...item.childNodes);
  });
  while (list.children.length > items.length) list.lastChild.remove();
}

function channelButton(channel) {
  const button = element("button", megahertz(channel.frequency));
  const chosen = channel.frequency === state.frequency;
  const level = channel.snr_db === null ? "" : `, ${Math.round(channel.snr_db)} dB`;
  button.append(element("small", `${channel.bearings} bearings${level}`));
  button.setAttribute("aria-pressed", chosen);
  button.dataset.key = `${channel.frequency} ${chosen}`;
  button.onclick = () => {
    frequency = channel.frequency;
    refresh();
  };
  return button;
}

function trouble(now) {
  if (!now) return "";
  if (now.calibrated === false) return "The receiver is not calibrated: no bearings are used.";
  if (now.latitude === null) return now.stale_fix ? "Waiting for a GPS fix." : "This station has no position.";
  if (now.stale_fix) return "The GPS fix is stale: no bearings are used.";
  if (now.heading === null) return "The heading is unknown: start moving, or give a fixed heading.";
  return now.overdrive ? "The receiver is overdriven: lower its gain." : "";
}

function say(text, isTrouble) {
  Object.assign(byId("status"), { textContent: text, className: isTrouble ? "trouble" : "" });
}

function draw() {
  const { now, fixes, channels } = state;
  drawMap();
  if (byId("follow").getAttribute("aria-pressed") === "true") fit();
  const heading = now ? now.heading : state.stations.length === 1 ? state.stations[0].heading : null;
  drawDial(byId("dial"), heading ?? (now ? null : 0), now, fixes);
  const track = now?.ids?.[0] ? `, track ${now.ids[0]}` : "";
  const heard = now?.angles.length && `${degrees(now.angles[0] + (heading ?? 0))}, ${Math.round(now.snr_db[0])} dB`;
  byId("reading").textContent = now ? (heard ? heard + track : "No bearing now") : "";
  update(byId("fixes"), fixes.map(fixItem));
  update(byId("channels"), channels.map(channelButton));
  byId("emitters").hidden = channels.length < 2;
  byId("downloads").hidden = Boolean(stored) || !fixes.length;
  const count = channels.find((channel) => channel.frequency === state.frequency)?.bearings;
  const channel = state.frequency ? `${megahertz(state.frequency)}, ` : "";
  say(trouble(now) || (count ? `${channel}${count} bearings` : "Waiting for bearings."), Boolean(trouble(now)));
}

async function refresh() {
  const asked = frequency;
  if (stored) {
    state = stored.find((each) => each.frequency === asked) ?? stored[0];
  } else {
    try {
      const query = asked === null ? "" : `?frequency=${asked}`;
      const reply = await (await fetch(`map.json${query}`, { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
      if (asked !== frequency) return;
      state = reply;
    } catch {
      if (state?.now) {
        state.now.angles = [];
        draw();
      }
      say("No contact with the station. Trying again.", true);
      return;
    }
  }
  draw();
}

async function poll() {
  const started = Date.now();
  try {
    if (stored || !document.hidden) await refresh();
  } finally {
    if (!stored) setTimeout(poll, Math.max(POLL_MS - (Date.now() - started), POLL_MS / 2));
  }
}

function follow(wanted) {
  byId("follow").setAttribute("aria-pressed", wanted);
  if (wanted && state) fit();
}

L.control.scale({ imperial: false }).addTo(map);
map.attributionControl.setPrefix("Leaflet");
map.on("dragstart dblclick", () => follow(false));
for (const event of ["wheel", "keydown"]) byId("map").addEventListener(event, () => follow(false), true);
byId("map").addEventListener("touchstart", ({ touches }) => touches.length > 1 && follow(false), true);
map.zoomControl.getContainer().addEventListener("click", () => follow(false), true);
byId("follow").onclick = () => follow(byId("follow").getAttribute("aria-pressed") !== "true");
byId("tiles").value = ""; // a browser may restore the last choice, and tiles give the position away
byId("tiles").onchange = ({ target }) => {
  background?.remove();
  background = target.value ? L.tileLayer(...BACKGROUNDS[target.value]).addTo(map) : null;
};
poll();
