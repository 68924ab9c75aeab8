// Reading the data that Python wrote. Cell (x, y) has the number y * width + x.

export const STEPS = [
  [0, -1],
  [1, 0],
  [0, 1],
  [-1, 0],
];

function inflated(text) {
  const deflated = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(
    new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate")),
  );
}

async function unpack(text) {
  const bytes = new Uint8Array(await inflated(text).arrayBuffer());
  const values = new Int32Array(bytes.length / 4);
  for (let at = 0; at < values.length; at++) {
    for (let byte = 0; byte < 4; byte++) {
      values[at] |= bytes[byte * values.length + at] << (8 * byte);
    }
    values[at] += at ? values[at - 1] : 0;
  }
  return values;
}

export async function loadGame(game) {
  for (const owner of [game, ...game.snakes]) {
    for (const [name, text] of Object.entries(owner.series)) {
      owner[name] = await unpack(text);
    }
  }
  game.last = game.snakes[0].tips.length - 1;
  game.first ??= 0; // a file of Battlesnake's may begin in the middle of a game
  if (game.requests) game.requests.lines = (await inflated(game.requests.lines).text()).split("\n");
  return game;
}

// Stays are all their cells, then all their first boards, then the boards that they end on.
function cellsAt(stays, step) {
  const count = stays.length / 3;
  const isThere = (_, at) => stays[count + at] <= step && step < stays[2 * count + at];
  return stays.subarray(0, count).filter(isThere);
}

function bodyAt({ trail, tips, spans }, step) {
  return trail.slice(tips[step] + 1 - spans[step], tips[step] + 1).reverse();
}

// `fallen` has each snake that has just made its fatal move, with its body from before that.
export function boardAt(game, step) {
  const bodies = game.snakes.map((snake) => bodyAt(snake, step));
  const fallen = game.snakes
    .filter((snake) => snake.fatalMove?.step === step)
    .map((snake) => ({ snake, body: bodyAt(snake, step - 1) }));
  const area = game.width * game.height;
  const stacks = [...cellsAt(game.hazards, step)];
  const depths = new Map(stacks.map((stack) => [stack % area, 1 + Math.floor(stack / area)]));
  return { step, bodies, fallen, food: cellsAt(game.food, step), depths };
}

// The cell that a move leads to, or null for one off the board.
function beside({ width, height, wrap }, cell, [dx, dy]) {
  const x = (cell % width) + dx;
  const y = Math.floor(cell / width) + dy;
  if (!wrap && (x < 0 || x >= width || y < 0 || y >= height)) return null;
  return ((y + height) % height) * width + ((x + width) % width);
}

// The hazards that would take all of a snake's health in one turn.
function deadlyCells(game, { depths, food, step }, number) {
  const left = Math.max(game.snakes[number].health[step] - 1, 1);
  const kills = (cell) => depths.get(cell) * game.hazardDamage >= left && !food.includes(cell);
  return [...depths.keys()].filter(kills);
}

export function isTrapped(game, board, number) {
  const { safe } = game.snakes[number];
  const deadly = deadlyCells(game, board, number);
  const leadsOn = (move, direction) =>
    safe[board.step] & (1 << direction) &&
    !deadly.includes(beside(game, board.bodies[number][0], move));
  return safe.length > 0 && !STEPS.some(leadsOn);
}

// A paint bucket: the cells that a snake could live on, and that touch its head's or each other.
export function reachable(game, board, number) {
  const isTaken = new Uint8Array(game.width * game.height);
  for (const cells of [game.obstacles, deadlyCells(game, board, number), ...board.bodies]) {
    for (const cell of cells) isTaken[cell] = 1;
  }
  const found = [...board.bodies[number].subarray(0, 1)];
  for (const cell of found) {
    for (const move of STEPS) {
      const next = beside(game, cell, move);
      if (next !== null && !isTaken[next]) {
        isTaken[next] = 1;
        found.push(next);
      }
    }
  }
  return found.slice(1);
}

// The /move body that a snake got on this board, or null.
export function requestAt({ requests }, step, number) {
  const body = JSON.parse(requests.lines[step - requests.from] || "null");
  const you = body?.board.snakes.find(({ id }) => id === requests.ids[number]);
  return you ? { ...body, you } : null;
}

// The four percentages for the move from this board, or null. They cover the last boards.
export function probabilitiesAt(game, snake, step) {
  const at = snake.probabilities.length - 4 * (game.last - step);
  return at >= 0 && step < game.last ? snake.probabilities.subarray(at, at + 4) : null;
}
