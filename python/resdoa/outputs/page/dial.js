// SPDX-License-Identifier: GPL-3.0-or-later
// The dial has the array's forward direction at the top, as a driver sees it. Angles are degrees clockwise.

const DIAL_RADIUS = 96;

function svgElement(tag, className, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries({ class: className, ...attributes })) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function onDial(angle, radius) {
  const radians = (angle * Math.PI) / 180;
  return [radius * Math.sin(radians), -radius * Math.cos(radians)];
}

function spoke(className, angle, inner, outer) {
  const [[x1, y1], [x2, y2]] = [onDial(angle, inner), onDial(angle, outer)];
  return svgElement("line", className, { x1, y1, x2, y2 });
}

function label(className, angle, radius, text) {
  const [x, y] = onDial(angle, radius);
  return svgElement("text", className, { x, y }, text);
}

function needle(angle, sigma, length, className) {
  const [from, to] = [-2, 2].map((sigmas) => onDial(angle + sigmas * sigma, length));
  const group = svgElement("g", className, {});
  group.append(svgElement("path", "spread", { d: `M0 0L${from}A${length} ${length} 0 0 1 ${to}Z` }));
  group.append(spoke("needle", angle, 0, length));
  return group;
}

// A needle for each source that is heard now, and a numbered dot on the rim towards each fix.
function drawDial(svg, heading, now, fixes) {
  const parts = [svgElement("circle", "rim", { r: DIAL_RADIUS })];
  for (let angle = 0; angle < 360; angle += 30) parts.push(spoke("tick", angle, DIAL_RADIUS - 7, DIAL_RADIUS));
  if (heading !== null) [..."NESW"].forEach((name, index) => parts.push(label("", 90 * index - heading, 76, name)));
  (now?.angles ?? []).forEach((angle, index) => {
    const length = index ? 58 : 84;
    parts.push(needle(angle, now.sigmas[index], length, ""));
    if (now.mirror_axis !== null) parts.push(needle(2 * now.mirror_axis - angle, now.sigmas[index], length, "mirrored"));
  });
  parts.push(svgElement("path", "forward", { d: "M0 -14L10 12L0 6L-10 12Z" }));
  fixes.forEach((fix, index) => {
    const angle = fix.bearing - (heading ?? 0);
    const [cx, cy] = onDial(angle, DIAL_RADIUS);
    parts.push(svgElement("circle", "target", { cx, cy, r: 12 }), label("inside", angle, DIAL_RADIUS, index + 1));
  });
  svg.replaceChildren(...parts);
}
