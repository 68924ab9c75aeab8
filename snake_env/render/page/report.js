import { themeColour } from "./drawing.js";
import { bar, counted, element } from "./viewer.js";

function typeset(text) {
  return text.replace(/ \+-(?=[\d,.]+$)/, " ± ").replace(/(?<=\d) us$/, " µs");
}

export function reportTable({ rows, footnote, notes }) {
  const [header, ...body] = rows;
  const row = (cells, tag) => {
    const made = cells.map((text) => element(tag, "", typeset(text)));
    made.at(-1).colSpan = header.length - cells.length + 1; // a failure has only its reason
    return element("tr", "", ...made);
  };
  const table = element("table", "", row(header, "th"), ...body.map((cells) => row(cells, "td")));
  const below = [
    element("p", "note", footnote),
    ...notes.map((text) => element("p", "lines", text)),
  ];
  return element("div", "", element("div", "scroller", table), ...below);
}

function barChart(title, counts) {
  const most = Math.max(...counts.map(([, count]) => count)) || 1;
  const bars = counts.map(([label, count]) => bar(label, count / most, counted(count)));
  return element("div", "", element("h3", "", title), ...bars);
}

function heatMap({ width, height, obstacles, places }) {
  const canvas = Object.assign(element("canvas", "heat"), { width, height, role: "img" });
  canvas.ariaLabel = "The cells where games were lost";
  const most = places.reduce((highest, [, , count]) => Math.max(highest, count), 1);
  const paint = () => {
    const pen = canvas.getContext("2d");
    pen.clearRect(0, 0, width, height);
    Object.assign(pen, { globalAlpha: 1, fillStyle: themeColour("wall") });
    for (const [x, y] of obstacles) pen.fillRect(x, y, 1, 1);
    pen.fillStyle = themeColour("alarm");
    for (const [x, y, count] of places) {
      pen.globalAlpha = 0.15 + (0.85 * count) / most;
      pen.fillRect(x, y, 1, 1);
    }
  };
  paint();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint);
  const note = element("p", "note", `The head's last cell. The most in one cell: ${most}.`);
  return element("div", "", element("h3", "", "Where games were lost"), canvas, note);
}

export function playerCharts(player) {
  const charts = player.charts.map((chart) => barChart(...chart));
  if (player.places?.length) charts.push(heatMap(player));
  return [element("h2", "player", player.name), element("div", "charts", ...charts)];
}
