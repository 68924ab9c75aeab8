import { STEPS } from "./game.js";

const BOARD_PIXELS = 900;
const BORDER = 0.25; // in cells

export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function rgb(colour, other = colour, share = 0) {
  return `rgb(${colour.map((part, at) => part + (other[at] - part) * share).join(" ")})`;
}

function disc(pen, x, y, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function line(pen, points, width, colour) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

// Draws in cell units, with whole numbers at the cells' centres.
export class BoardPainter {
  constructor(canvas, game) {
    const cell = Math.max(1, 4 * Math.floor(BOARD_PIXELS / 4 / Math.max(game.width, game.height)));
    const border = Math.ceil(cell * BORDER);
    canvas.width = cell * game.width + 2 * border;
    canvas.height = cell * game.height + 2 * border;
    Object.assign(this, { canvas, game, cell, border, pen: canvas.getContext("2d") });
  }

  xy(cell) {
    return [cell % this.game.width, Math.floor(cell / this.game.width)];
  }

  paint(board, shaded) {
    const { pen, game, canvas, cell, border } = this;
    pen.fillStyle = themeColour(game.wrap ? "paper" : "wall");
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.save();
    pen.setTransform(cell, 0, 0, cell, border + cell / 2, border + cell / 2);
    pen.beginPath();
    pen.rect(-0.5, -0.5, game.width, game.height);
    pen.clip();
    pen.lineCap = pen.lineJoin = "round";
    this.paintFloor();
    this.fillCells(game.obstacles, themeColour("wall"));
    this.fillCells(shaded, themeColour("reach"));
    this.fillCells(board.hazards, themeColour("hazard"));
    for (const food of board.food) disc(pen, ...this.xy(food), 0.32, rgb(game.foodColour));
    for (const [number, snake] of game.snakes.entries()) {
      this.paintSnake(snake, board.bodies[number], board.step);
    }
    pen.restore();
  }

  paintFloor() {
    const { pen, game } = this;
    pen.fillStyle = themeColour("floor");
    pen.fillRect(-0.5, -0.5, game.width, game.height);
    pen.fillStyle = themeColour("other-floor");
    for (let y = 0; y < game.height && this.cell > 8; y++) {
      for (let x = 1 - (y % 2); x < game.width; x += 2) pen.fillRect(x - 0.5, y - 0.5, 1, 1);
    }
  }

  fillCells(cells, colour) {
    this.pen.fillStyle = colour;
    for (const cell of cells) {
      const [x, y] = this.xy(cell);
      this.pen.fillRect(x - 0.5, y - 0.5, 1, 1);
    }
  }

  paintSnake({ skin, letter, headings, ending }, body, step) {
    if (!body.length) return;
    const { pen } = this;
    for (let at = body.length - 1; at > 0; at--) {
      const colour = rgb(skin.neck, skin.tail, at / Math.max(body.length - 1, 6));
      this.paintLink(this.xy(body[at]), this.xy(body[at - 1]), colour);
    }
    for (const cell of letter ? body.subarray(1) : []) this.write(letter, ...this.xy(cell));
    const [x, y] = this.xy(body[0]);
    const [dx, dy] = STEPS[headings[step]];
    disc(pen, x, y, 0.46, rgb(skin.tail));
    disc(pen, x, y, 0.41, rgb(skin.head));
    if (letter && body.length === 1) this.write(letter, x, y + 0.1);
    for (const side of [-0.2, 0.2]) {
      disc(pen, x + 0.18 * dx - side * dy, y + 0.18 * dy + side * dx, 0.09, "#111620");
    }
    if (ending?.last_chance === step + 1) this.paintArrow(x, y, ending.way_out);
  }

  // Across a wrapped edge, each half runs off its own side.
  paintLink(from, to, colour) {
    const [dx, dy] = to.map((end, axis) => end - from[axis]);
    const way = [Math.sign(dx), Math.sign(dy)];
    const beyond = (point, sign) => [point[0] + sign * way[0], point[1] + sign * way[1]];
    const wraps = Math.abs(dx + dy) > 1;
    line(this.pen, [from, wraps ? beyond(from, -1) : to], 0.66, colour);
    if (wraps) line(this.pen, [to, beyond(to, 1)], 0.66, colour);
  }

  paintArrow(x, y, direction) {
    const [dx, dy] = STEPS[direction];
    const at = (ahead, aside) => [x + ahead * dx - aside * dy, y + ahead * dy + aside * dx];
    const arrow = [at(0.45, 0), at(1.2, 0), at(0.92, -0.25), at(1.2, 0), at(0.92, 0.25)];
    line(this.pen, arrow, 0.24, themeColour("paper"));
    line(this.pen, arrow, 0.13, themeColour("safe"));
  }

  write(text, x, y) {
    const { pen } = this;
    pen.save();
    pen.translate(x, y);
    pen.scale(0.01, 0.01); // browsers don't draw fonts under a pixel high
    Object.assign(pen, { font: "bold 48px sans-serif", fillStyle: "#111620" });
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    pen.fillText(text, 0, 3);
    pen.restore();
  }
}

// Length over time, with each last chance marked, and a cursor.
export function paintPlot(canvas, game, step) {
  const scale = window.devicePixelRatio;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * scale, height * scale];
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  const across = (at) => 1 + (at / Math.max(1, game.last)) * (width - 2);
  const upright = (at) => [0, height].map((y) => [across(at), y]);
  const count = Math.min(game.last, Math.ceil(width)) || 1;
  const steps = Array.from({ length: count + 1 }, (_, at) => Math.round((at * game.last) / count));
  const longest = Math.max(...game.snakes.flatMap(({ lengths }) => steps.map((at) => lengths[at])));
  for (const { lengths, skin, ending } of game.snakes) {
    const points = steps.map((at) => [across(at), (height - 4) * (1.03 - lengths[at] / longest)]);
    line(pen, points, 2, rgb(skin.tail, skin.neck, 0.4));
    if (ending?.last_chance) line(pen, upright(ending.last_chance - 1), 2, themeColour("alarm"));
  }
  Object.assign(pen, { fillStyle: themeColour("faint"), font: "12px system-ui, sans-serif" });
  pen.fillText(`length, up to ${longest.toLocaleString("en")}`, 8, 15);
  line(pen, upright(step), 2, themeColour("ink"));
  disc(pen, across(step), height - 6, 6, themeColour("ink"));
}
