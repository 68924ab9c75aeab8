import { loadGame } from "./game.js";
import { playerCharts, reportTable } from "./report.js";
import { element, Viewer } from "./viewer.js";

const { title, games, report } = JSON.parse(document.querySelector("#data").textContent);
const main = document.querySelector("main");
const viewers = [];
document.title = title;
history.scrollRestoration = "manual"; // the address says which game to show

async function addViewer(game) {
  const address = report ? `game=${viewers.length + 1}&` : "";
  viewers.push(new Viewer(main, await loadGame(game), address));
}

function followLink() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const viewer = viewers[Number(wanted.get("game") ?? 1) - 1];
  const number = Number.parseInt(wanted.get("turn") ?? wanted.get("move"), 10);
  if (viewer && !Number.isNaN(number)) {
    const { snakes, chosen, first } = viewer.game;
    const snake = snakes.findIndex(({ letter }) => letter === wanted.get("snake")?.toUpperCase());
    viewer.choose(snake < 0 ? (chosen ?? 0) : snake, number - first);
    viewer.root.focus({ preventScroll: true });
    if (report) viewer.root.scrollIntoView();
  }
}

if (report) {
  main.append(element("h1", "", title), element("p", "about", report.about), reportTable(report));
  for (const player of report.players) {
    main.append(...playerCharts(player));
    for (const number of player.games) await addViewer(games[number]);
  }
} else {
  await addViewer(games[0]);
}

document.addEventListener("keydown", (event) => {
  const inFocus = viewers.find((viewer) => viewer.root.contains(event.target));
  (report ? inFocus : viewers[0])?.press(event);
});
window.addEventListener("hashchange", followLink);
followLink();
window.viewers = viewers; // for tests, and for the curious
