import { STEPS } from "./game.js";

const BOARD_PIXELS = 900;
const BORDER = 0.4; // in cells
// Shapes are strokes, and a stroke is points. Those of a move go ahead and aside from the head.
const ARROW = [
  [
    [0.45, 0],
    [1.2, 0],
  ],
  [
    [0.92, -0.25],
    [1.2, 0],
    [0.92, 0.25],
  ],
];
const crossAt = (ahead, size) =>
  [-size, size].map((side) => [
    [ahead - size, side],
    [ahead + size, -side],
  ]);
const CRASH = [
  [
    [0.3, 0],
    [0.75, 0],
  ],
  ...crossAt(1, 0.25),
];
const CRASH_AT_EDGE = [
  [
    [0.2, 0],
    [0.5, 0],
  ],
  ...crossAt(0.62, 0.17),
];
const STRIPES = [
  [
    [-0.5, 0],
    [0, -0.5],
  ],
  [
    [-0.5, 0.5],
    [0.5, -0.5],
  ],
  [
    [0, 0.5],
    [0.5, 0],
  ],
];

export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function rgb(colour, other = colour, share = 0) {
  return `rgb(${colour.map((part, at) => part + (other[at] - part) * share).join(" ")})`;
}

export function colourOf({ skin }) {
  return rgb(skin.tail, skin.neck, 0.4);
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
    this.paintHazards(board.depths);
    this.paintReach(shaded, board.depths);
    for (const food of board.food) disc(pen, ...this.xy(food), 0.32, rgb(game.foodColour));
    for (const [number, snake] of game.snakes.entries()) {
      this.paintSnake(snake, board.bodies[number], board.step);
    }
    pen.globalAlpha = 0.45;
    for (const { snake, body } of board.fallen) {
      if (!snake.lengths[board.step]) this.paintSnake(snake, body, board.step - 1);
    }
    pen.restore();
    this.paintMoves(board);
  }

  // Not clipped, since a move may lead into the wall.
  paintMoves({ bodies, fallen, step }) {
    const { pen, game, cell, border } = this;
    pen.save();
    pen.setTransform(cell, 0, 0, cell, border + cell / 2, border + cell / 2);
    pen.lineCap = pen.lineJoin = "round";
    const points = game.review?.points.filter((point) => point.step === step) ?? [];
    for (const { snake, made, better, path } of points) {
      for (const cell of path.slice(1)) {
        disc(pen, ...this.xy(cell), 0.16, themeColour("paper"));
        disc(pen, ...this.xy(cell), 0.11, themeColour("safe"));
      }
      if (made !== null) this.paintMove(bodies[snake][0], made, CRASH_AT_EDGE, "alarm");
      this.paintMove(bodies[snake][0], better, ARROW, "safe");
    }
    for (const [number, { ending }] of game.snakes.entries()) {
      if (ending?.last_chance !== step + 1) continue;
      this.paintMove(bodies[number][0], ending.way_out, ARROW, "safe");
    }
    for (const { snake, body } of fallen) {
      const { direction } = snake.fatalMove;
      if (direction === null) this.paintUnknownMove(...this.xy(body[0]));
      else
        this.paintMove(
          body[0],
          direction,
          this.hitsEdge(body[0], direction) ? CRASH_AT_EDGE : CRASH,
          "alarm",
        );
    }
    pen.restore();
  }

  leavesBoard(cell, direction) {
    const [x, y] = this.xy(cell).map((part, axis) => part + STEPS[direction][axis]);
    return x < 0 || x >= this.game.width || y < 0 || y >= this.game.height;
  }

  hitsEdge(cell, direction) {
    return !this.game.wrap && this.leavesBoard(cell, direction);
  }

  // Across a wrapped edge, it is drawn on both sides.
  paintMove(cell, direction, strokes, colour) {
    const { pen, game } = this;
    const [x, y] = this.xy(cell);
    const [dx, dy] = STEPS[direction];
    const origins = [[x, y]];
    if (game.wrap && this.leavesBoard(cell, direction)) {
      origins.push([x - dx * game.width, y - dy * game.height]);
    }
    for (const [width, ink] of [
      [0.24, "paper"],
      [0.13, colour],
    ]) {
      for (const [left, top] of origins) {
        const place = ([ahead, aside]) => [
          left + ahead * dx - aside * dy,
          top + ahead * dy + aside * dx,
        ];
        for (const stroke of strokes) line(pen, stroke.map(place), width, themeColour(ink));
      }
    }
  }

  paintUnknownMove(x, y) {
    disc(this.pen, x, y, 0.4, themeColour("alarm"));
    this.write("?", x, y, themeColour("paper"));
  }

  // One is striped and a stack has its depth, so that colour is not all that marks them.
  paintHazards(depths) {
    this.fillCells(depths.keys(), themeColour("hazard"));
    const stripe = themeColour("stripe");
    for (const [cell, depth] of depths) {
      const [x, y] = this.xy(cell);
      if (depth > 1) this.write(depth, x, y, themeColour("ink"));
      for (const stroke of depth > 1 ? [] : STRIPES) {
        const points = stroke.map(([dx, dy]) => [x + dx, y + dy]);
        line(this.pen, points, 0.05, stripe);
      }
    }
  }

  // A hazard gets only a dot, since green over red would be grey.
  paintReach(cells, depths) {
    const plain = cells.filter((cell) => !depths.has(cell));
    this.fillCells(plain, themeColour("reach"));
    const colour = themeColour("safe");
    for (const cell of cells.filter((each) => depths.has(each))) {
      const [x, y] = this.xy(cell);
      disc(this.pen, x + 0.35, y + 0.35, 0.07, colour);
    }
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

  paintSnake({ skin, letter, headings }, body, step) {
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

  write(text, x, y, fillStyle = "#111620") {
    const { pen } = this;
    pen.save();
    pen.translate(x, y);
    pen.scale(0.01, 0.01); // browsers don't draw fonts under a pixel high
    Object.assign(pen, { font: "bold 48px sans-serif", fillStyle });
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    pen.fillText(text, 0, 3);
    pen.restore();
  }
}

// Length over time, or a review's chances, with marks and a cursor. The viewer has the key.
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
  const curves = game.review?.chances ?? game.snakes.map(({ lengths }) => lengths);
  const top = game.review ? 100 : Math.max(...curves.flatMap((own) => steps.map((at) => own[at])));
  const up = (value) => 4 + (height - 8) * (1 - value / top);
  const chances = game.snakes.map(({ ending }) => ending?.last_chance - 1);
  for (const at of game.review?.points.map(({ step }) => step) ?? chances.filter((at) => at >= 0)) {
    line(pen, upright(at), 1.5, themeColour("alarm"));
  }
  for (const [number, snake] of game.snakes.entries()) {
    const curve = curves[number];
    const points = steps.map((at) => [across(at), up(curve[at])]);
    line(pen, points, 2, colourOf(snake));
    for (const at of snake.defaultMoves) {
      disc(pen, across(at), up(curve[at]), 4, themeColour("ink"));
      disc(pen, across(at), up(curve[at]), 2.5, colourOf(snake));
    }
  }
  Object.assign(pen, { fillStyle: themeColour("faint"), font: "12px system-ui, sans-serif" });
  pen.fillText(game.review ? "100%" : top.toLocaleString("en"), 8, 15);
  line(pen, upright(step), 2, themeColour("ink"));
  disc(pen, across(step), height - 6, 6, themeColour("ink"));
}
