// Reading the data that Python wrote. Cell (x, y) has the number y * width + x.

export const STEPS = [
  [0, -1],
  [1, 0],
  [0, 1],
  [-1, 0],
];

async function unpack(text) {
  const deflated = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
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
  const [food, hazards] = [cellsAt(game.food, step), cellsAt(game.hazards, step)];
  return { step, bodies, fallen, food, hazards };
}

// A paint bucket: the cells that are drawn empty, and that touch the head's or each other.
export function reachable(game, board, head) {
  const { width, height, wrap } = game;
  const isTaken = new Uint8Array(width * height);
  for (const cells of [game.obstacles, ...board.bodies]) {
    for (const cell of cells) isTaken[cell] = 1;
  }
  const found = [head];
  for (const cell of found) {
    for (const [dx, dy] of STEPS) {
      const x = (cell % width) + dx;
      const y = Math.floor(cell / width) + dy;
      const next = ((y + height) % height) * width + ((x + width) % width);
      if ((wrap || (x >= 0 && x < width && y >= 0 && y < height)) && !isTaken[next]) {
        isTaken[next] = 1;
        found.push(next);
      }
    }
  }
  return found.slice(1);
}

// The four percentages for the move from this board, or null. They cover the last boards.
export function probabilitiesAt(game, snake, step) {
  const at = snake.probabilities.length - 4 * (game.last - step);
  return at >= 0 && step < game.last ? snake.probabilities.subarray(at, at + 4) : null;
}
