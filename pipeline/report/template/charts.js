function chart({ title, x_label: xLabel, series, logarithmic }) {
  const [width, height, left, bottom] = [560, 230, 40, 36];
  const points = series.flatMap(([, line]) => line);
  const xs = points.map(([x]) => x);
  const stretch = logarithmic ? Math.log : (x) => x;
  const low = Math.min(...xs, logarithmic ? Infinity : 0), high = Math.max(...xs);
  const top = Math.max(...points.map(([, y, spread]) => y + spread)) * 1.05 || 1;
  const across = (x) => left + ((width - left - 16) * (stretch(x) - stretch(low))) / (stretch(high) - stretch(low));
  const up = (y) => height - bottom - ((height - bottom - 8) * y) / top;
  const parts = [element("text", { x: (left + width) / 2, y: height - 4, "text-anchor": "middle" }, xLabel)];
  for (const y of ticks(0, top, 6)) {
    parts.push(element("line", { class: "grid", x1: left, x2: width - 16, y1: up(y), y2: up(y) }));
    parts.push(element("text", { x: left - 6, y: up(y) + 4, "text-anchor": "end" }, y));
  }
  for (const x of logarithmic ? new Set(xs) : ticks(low, high, 8)) {
    parts.push(element("text", { x: across(x), y: height - bottom + 15, "text-anchor": "middle" }, x));
  }
  series.forEach(([, line], index) => {
    const path = "M" + line.map(([x, y]) => `${across(x)},${up(y)}`).join("L");
    const bars = line.map(([x, y, spread]) => `M${across(x)},${up(y - spread)}V${up(y + spread)}`).join("");
    parts.push(element("path", { d: path + bars, fill: "none", stroke: colour(index), "stroke-width": 1.6 }));
    if (line.length < 20) {
      parts.push(...line.map(([x, y]) => element("circle", { cx: across(x), cy: up(y), r: 3, fill: colour(index) })));
    }
  });
  return element("section", { class: "panel chart" }, element("h2", {}, title),
    element("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, ...parts),
    legend(series.map(([name], index) => [name, colour(index)])));
}

document.getElementById("charts").append(...data.charts.map(chart));
