import { BoardPainter, paintPlot } from "./drawing.js";
import { boardAt, probabilitiesAt, reachable } from "./game.js";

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
  // `address` is what comes before the move's number in a link to it.
  constructor(parent, game, address) {
    this.root = document.querySelector("#viewer").content.firstElementChild.cloneNode(true);
    parent.append(this.root);
    Object.assign(this, { game, address, step: 0, chosen: 0, frame: null });
    this.painter = new BoardPainter(this.part("board"), game);
    this.part("title").textContent = game.title;
    this.part("scrubber").max = game.last;
    this.part("link").hidden = location.href === "about:srcdoc";
    for (const speed of SPEEDS) {
      this.part("speed").add(new Option(`${speed} / s`, speed, false, speed === game.speed));
    }
    this.rows = game.snakes.map((_, number) => this.addRow(number));
    this.explain();
    this.explainHazards();
    this.listen();
    this.show(0);
  }

  part(name) {
    return this.root.querySelector(`.${name}`);
  }

  addRow(number) {
    const text = element("span", "");
    const choice = Object.assign(element("input", ""), { type: "radio", name: this.address });
    Object.assign(choice, { checked: number === 0, hidden: this.game.snakes.length === 1 });
    choice.addEventListener("change", () => this.choose(number, this.step));
    this.part("snakes").append(element("label", "", choice, " ", text));
    return { text, choice };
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
    for (const note of game.notes ?? []) ending.append(element("p", "", note));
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
      `Hazards: each ${effect} health a turn. A stack of them is drawn stronger.`,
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
    };
    const ownUse = event.key === " " ? "button, select, [type=checkbox]" : "[type=radio]";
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
    const body = board.bodies[this.chosen];
    const reach = body.length ? reachable(game, board, body[0]) : [];
    Object.assign(this, { step, board, reach });
    this.painter.paint(board, this.part("shade").checked ? reach : []);
    paintPlot(this.part("plot"), game, step);
    const first = game.first ?? 0; // a file of Battlesnake's may begin in the middle of a game
    const position = `After ${game.unit} ${counted(first + step)} of ${counted(first + game.last)}`;
    this.part("position").textContent = position;
    this.part("scrubber").value = step;
    const snake = this.chosen ? `&snake=${game.snakes[this.chosen].letter}` : "";
    const link = {
      href: `#${this.address}${step}${snake}`,
      textContent: "Copy a link to this move",
    };
    Object.assign(this.part("link"), link);
    for (const number of game.snakes.keys()) {
      this.rows[number].text.textContent = this.describe(number);
    }
    this.showProbabilities(game.snakes[this.chosen]);
  }

  describe(number) {
    const { name, letter, lengths, health } = this.game.snakes[number];
    const facts = [`length ${counted(lengths[this.step])}`];
    if (health.length) facts.push(`health ${health[this.step]}`);
    if (number === this.chosen) facts.push(`cells in reach ${counted(this.reach.length)}`);
    const state = lengths[this.step] ? facts.join(", ") : "out";
    return `${letter} ${name}: ${state}`.trim();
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
