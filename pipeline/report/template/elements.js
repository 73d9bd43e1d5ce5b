const data = JSON.parse(document.getElementById("data").textContent);
const SVG_TAGS = new Set(["svg", "path", "line", "text", "circle"]);

// Children are appended as nodes or text, never parsed, so a label cannot become markup.
function element(tag, attributes, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

// Steps of the golden angle keep neighbouring colours apart for any number of classes.
const colour = (index) => `oklch(${index % 2 ? 0.7 : 0.6} 0.15 ${(255 + index * 137.5) % 360})`;

const legend = (entries) =>
  element("div", { class: "legend" }, ...entries.map(([name, fill]) => element("span", { style: `--colour:${fill}` }, name)));

function ticks(low, high, most, steps) {
  const scale = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [...(steps ?? []), ...[1, 2, 5, 10].map((n) => n * scale)].find((n) => (high - low) / n <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(6));
}
