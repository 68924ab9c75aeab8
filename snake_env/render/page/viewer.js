import { BoardPainter, colourOf, paintPlot } from "./drawing.js";
import { boardAt, isTrapped, probabilitiesAt, reachable, requestAt } from "./game.js";

const DIRECTIONS = ["up", "right", "down", "left"];
const SPEEDS = [1, 2, 5, 10, 25, 100, 500, 2500];
let linkToShow = null; // the page has one address, however many games it shows

// Text only ever goes in as text nodes, so no name can become markup.
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function bar(label, share, figure) {
  const fill = element("span", "fill");
  fill.style.width = `${100 * share}%`;
  return element("div", "bar", element("span", "", label), fill, element("span", "", figure));
}

export function counted(number) {
  return number.toLocaleString("en");
}

export class Viewer {
  // `address` is what comes before the move in a link to it.
  constructor(parent, game, address) {
    this.root = document.querySelector("#viewer").content.firstElementChild.cloneNode(true);
    parent.append(this.root);
    Object.assign(this, { game, address, step: 0, chosen: game.chosen ?? 0, frame: null });
    this.painter = new BoardPainter(this.part("board"), game);
    this.part("title").textContent = game.title;
    this.part("scrubber").max = game.last;
    this.part("link").hidden = location.href === "about:srcdoc" || !game.last;
    this.part("request").hidden = !game.requests;
    this.part("review-keys").hidden = !game.review;
    this.root.classList.toggle("still", !game.last);
    this.root.classList.toggle("reviewed", Boolean(game.review));
    for (const speed of SPEEDS) {
      this.part("speed").add(new Option(`${speed} / s`, speed, false, speed === game.speed));
    }
    this.rows = game.snakes.map((_, number) => this.addRow(number));
    this.explain();
    this.explainHazards();
    this.explainPlot();
    this.listen();
    this.show(0);
  }

  part(name) {
    return this.root.querySelector(`.${name}`);
  }

  // Its facts have a line of their own, so that nothing moves as they change.
  addRow(number) {
    const snake = this.game.snakes[number];
    const isAlone = this.game.snakes.length === 1;
    const facts = element("span", "facts");
    const choice = Object.assign(element("input", ""), { type: "radio" });
    Object.assign(choice, { name: `${this.address}snake`, checked: number === this.chosen });
    choice.addEventListener("change", () => this.choose(number, this.step));
    const colour = element("span", "colour");
    colour.style.background = colourOf(snake);
    const name = element("span", "", choice, colour, `${snake.letter} ${snake.name}`);
    name.hidden = isAlone && !snake.letter;
    this.part("snakes").append(element("label", "", name, facts));
    return { facts, choice };
  }

  explain() {
    const { game } = this;
    const ending = this.part("ending");
    ending.append(element("h3", "", game.verdict));
    for (const [number, snake] of game.snakes.entries()) {
      if (!snake.ending) continue;
      const { headline, detail, last_chance: lastChance } = snake.ending;
      const words = snake.letter ? `${snake.letter}: ${headline}. ${detail}` : detail;
      ending.append(element("p", "", words));
      const whose = snake.letter ? `${snake.letter}'s` : "the";
      const buttons = element("p", "jumps");
      if (lastChance)
        buttons.append(
          this.jump("last-chance", `Show ${whose} last chance`, number, lastChance - 1),
        );
      if (snake.fatalMove)
        buttons.append(
          this.jump("fatal-move", `Show ${whose} fatal move`, number, snake.fatalMove.step),
        );
      ending.append(buttons);
    }
    if (game.review) this.explainReview(game.review.points);
    if (game.command)
      ending.append(element("p", "note", "To play it again: ", element("code", "", game.command)));
    for (const note of game.notes ?? []) ending.append(element("p", "", note));
  }

  explainReview(points) {
    const heading = points.length ? "Turning points" : "The search finds no turning point";
    const buttons = points.map(({ words, snake, step }) =>
      this.jump("turning-point", words, snake, step),
    );
    this.part("ending").append(element("h3", "", heading), ...buttons);
  }

  explainPlot() {
    const { review, snakes } = this.game;
    const what = review ? "Chance of winning" : "Length";
    const words = [`${what} over time.`];
    if (review?.points.length) words.push("A red line is a turning point.");
    if (!review && snakes.some(({ ending }) => ending?.last_chance))
      words.push("A red line is a last chance.");
    if (snakes.some(({ defaultMoves }) => defaultMoves.length))
      words.push("A ring is a move that came late, or not at all.");
    this.part("plot").ariaLabel = words[0];
    this.part("plot-key").textContent = words.join(" ");
  }

  toTurningPoint(way) {
    const order = (point) => way * (point.step - this.step || point.snake - this.chosen);
    const ahead = this.game.review?.points.filter((point) => order(point) > 0);
    const point = ahead?.at(way > 0 ? 0 : -1);
    if (point) this.choose(point.snake, point.step);
  }

  jump(className, label, number, step) {
    const button = element("button", className, label);
    button.addEventListener("click", () => this.choose(number, step));
    return button;
  }

  explainHazards() {
    const damage = this.game.hazardDamage;
    const effect = damage < 0 ? `gives ${-damage}` : `takes ${damage}`;
    this.part("key").hidden = !this.game.hazards.length;
    this.part("key").append(
      `Hazards: each ${effect} health a turn. A number is how many lie on a cell.`,
    );
  }

  listen() {
    const clicks = {
      first: () => this.go(0),
      back: () => this.go(this.step - 1),
      play: () => this.toggle(),
      board: () => this.toggle(),
      forward: () => this.go(this.step + 1),
      last: () => this.go(this.game.last),
    };
    for (const [name, act] of Object.entries(clicks)) {
      this.part(name).addEventListener("click", act);
    }
    this.part("link").addEventListener("click", (event) => this.copyLink(event));
    this.root.addEventListener("click", (event) => {
      // On a phone, the buttons may be a long way below the board.
      if (event.target.matches("button")) this.part("board").scrollIntoView({ block: "nearest" });
      // What the mouse pressed does not keep the keys. What Tab led to does.
      if (event.detail && event.target.matches("button, [type=radio]"))
        this.root.focus({ preventScroll: true });
    });
    this.part("scrubber").addEventListener("input", (event) => this.go(Number(event.target.value)));
    const repaint = () => this.show(this.step);
    this.part("shade").addEventListener("change", repaint);
    this.part("request").addEventListener("toggle", repaint);
    this.part("body").addEventListener("focus", (event) => event.target.select());
    window.addEventListener("resize", repaint);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
  }

  press(event) {
    const stride = event.shiftKey ? 10 : 1;
    const keys = {
      " ": () => this.toggle(),
      ArrowLeft: () => this.go(this.step - stride),
      ArrowRight: () => this.go(this.step + stride),
      Home: () => this.go(0),
      End: () => this.go(this.game.last),
      "+": () => this.changeSpeed(1),
      "=": () => this.changeSpeed(1),
      "-": () => this.changeSpeed(-1),
      n: () => this.toTurningPoint(1),
      p: () => this.toTurningPoint(-1),
    };
    const ownUse =
      event.key === " " ? "button, select, summary, textarea, [type=checkbox]" : "textarea";
    const isOthers = event.ctrlKey || event.metaKey || event.altKey || event.target.matches(ownUse);
    if (Object.hasOwn(keys, event.key) && !isOthers) {
      event.preventDefault();
      keys[event.key]();
    }
  }

  changeSpeed(by) {
    const choice = this.part("speed");
    choice.selectedIndex = Math.min(Math.max(choice.selectedIndex + by, 0), SPEEDS.length - 1);
  }

  choose(number, step) {
    this.chosen = number;
    this.rows[number].choice.checked = true;
    this.go(step);
  }

  go(step) {
    this.show(step);
    this.pause();
  }

  // Only so often, since browsers limit how often a page may change its address.
  updateAddress() {
    if (this.part("link").hidden) return;
    if (linkToShow === null) {
      setTimeout(() => {
        history.replaceState(null, "", linkToShow.href);
        linkToShow = null;
      }, 350);
    }
    linkToShow = this.part("link");
  }

  async copyLink(event) {
    const link = this.part("link");
    event.preventDefault();
    this.pause();
    history.replaceState(null, "", link.href);
    try {
      await navigator.clipboard.writeText(link.href);
      link.textContent = "Copied";
    } catch {
      link.textContent = "Copy it from the address bar";
    }
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = null;
    this.part("play").textContent = "Play";
    this.updateAddress();
  }

  toggle() {
    if (this.frame !== null) {
      this.pause();
      return;
    }
    let place = this.step === this.game.last ? 0 : this.step;
    let before = null;
    const tick = (now) => {
      // A hidden tab gets no frames, and should not leap when it is seen again.
      place += (Math.min(now - (before ?? now), 100) / 1000) * Number(this.part("speed").value);
      before = now;
      if (Math.floor(place) !== this.step) this.show(Math.floor(place));
      this.updateAddress();
      this.frame = requestAnimationFrame(tick);
      if (this.step === this.game.last) this.pause();
    };
    this.part("play").textContent = "Pause";
    this.frame = requestAnimationFrame(tick);
  }

  show(wanted) {
    const { game } = this;
    const step = Math.min(Math.max(wanted, 0), game.last);
    const board = boardAt(game, step);
    const reach = reachable(game, board, this.chosen);
    Object.assign(this, { step, board, reach });
    this.painter.paint(board, this.part("shade").checked ? reach : []);
    paintPlot(this.part("plot"), game, step);
    const number = game.first + step;
    const position = `${game.unit === "turn" ? "Turn" : "After move"} ${counted(number)}`;
    const end = game.last ? ` of ${counted(game.first + game.last)}` : "";
    this.part("position").textContent = position + end;
    Object.assign(this.part("scrubber"), { value: step, ariaValueText: position });
    const { letter } = game.snakes[this.chosen];
    const snake = this.chosen === (game.chosen ?? 0) ? "" : `&snake=${letter}`;
    const link = {
      href: `#${this.address}${game.unit}=${number}${snake}`,
      textContent: `Copy a link to this ${game.unit}`,
    };
    Object.assign(this.part("link"), link);
    for (const [at, row] of this.rows.entries()) row.facts.textContent = this.describe(at);
    this.showProbabilities(game.snakes[this.chosen]);
    if (this.part("request").open) {
      const request = requestAt(game, step, this.chosen);
      const none = `${letter} is out, or this turn is too early to be kept in the page.`;
      this.part("body").value = request ? JSON.stringify(request) : none;
    }
  }

  describe(number) {
    const { game, step } = this;
    const { lengths, health, defaultMoves } = game.snakes[number];
    if (!lengths[step]) return "out";
    const facts = [`length ${counted(lengths[step])}`];
    if (health.length) facts.push(`health ${health[step]}`);
    if (number === this.chosen) facts.push(`${counted(this.reach.length)} cells in reach`);
    if (isTrapped(game, this.board, number)) facts.push("trapped");
    if (defaultMoves.includes(step)) facts.unshift("no move in time");
    const kind = game.review?.proved[step] ? "proved" : "estimate";
    if (game.review) facts.unshift(`${game.review.chances[number][step]}% (${kind})`);
    return facts.join(", ");
  }

  showProbabilities(snake) {
    const probabilities = probabilitiesAt(this.game, snake, this.step);
    const box = this.part("probabilities");
    box.hidden = !snake.probabilities.length;
    const covered = counted(snake.probabilities.length / 4);
    const why = this.step === this.game.last ? "there is none" : `kept for the last ${covered}`;
    const note = `Probabilities of ${this.game.network} for the next move${probabilities ? "" : `: ${why}`}`;
    box.querySelector(".note").textContent = note;
    const bars = DIRECTIONS.map((name, at) =>
      bar(
        name,
        probabilities ? probabilities[at] / 100 : 0,
        probabilities ? `${probabilities[at]}%` : "–",
      ),
    );
    this.part("bars").replaceChildren(...bars);
  }
}
