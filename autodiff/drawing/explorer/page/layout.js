// A layered layout, left to right. Each open box is laid out alone, and then placed like one large card.

const COLUMN_GAP = 72;
const ROW_GAP = 20;
const LANE = 12; // the height kept free for a link that passes through a column
const PADDING = 14;
const HEADING = 26;

// Gives cards and open boxes an x, y, width and height, and links their points. Returns the open boxes' frames.
function layOut({ cards, links }) {
  const frames = new Map();
  const blockOf = (item) => cards.get(item) ?? frames.get(item);
  const collect = (box) => {
    frames.set(box, { item: box, routes: [] });
    box.children.filter((child) => child.open).forEach(collect);
  };
  collect(boxes[0]);

  // A link has a route in each frame that it crosses: outwards from its source, then inwards to its target.
  for (const link of links) {
    const [from, to] = [lineage(link.source.item).map(blockOf), lineage(link.target.item).map(blockOf)];
    const split = from.findIndex((block, depth) => block !== to[depth]);
    const route = (frame, from, to) => {
      const route = { frame, from, to, lanes: [] };
      frame.routes.push(route);
      return route;
    };
    const outwards = from.slice(split + 1).map((block, i) => route(from[split + i], block, null)).reverse();
    const inwards = to.slice(split + 1).map((block, i) => route(to[split + i], null, block));
    link.routes = [...outwards, route(from[split - 1], from[split], to[split]), ...inwards];
    link.routes.forEach((route, i) => Object.assign(route, { before: link.routes[i - 1], after: link.routes[i + 1] }));
  }

  for (const frame of [...frames.values()].reverse()) arrange(frame, frame.item.children.map(blockOf));
  for (const frame of frames.values()) {
    for (const block of frame.columns.flat()) {
      block.x += frame.x ?? 0;
      block.left += frame.x ?? 0;
      block.y += frame.y ?? 0;
    }
  }
  for (const link of links) link.points = pointsOf(link);
  for (const card of cards.values()) {
    spreadPorts(card, card.inputs.map((link) => link.points.toReversed()));
    spreadPorts(card, card.uses.map((link) => link.points));
  }
  return [...frames.values()];
}

const level = (stop) => stop.block.y + stop.offset;

function arrange(frame, blocks) {
  const columns = (frame.columns = inColumns(blocks, frame.routes));
  for (const route of frame.routes) {
    const [first, last] = [route.from?.column ?? -1, route.to?.column ?? columns.length];
    for (let column = first + 1; column < last; column++) {
      route.lanes.push({ width: 0, height: LANE, isLane: true, sources: [], targets: [] });
      columns[column].push(route.lanes.at(-1));
    }
    // Each stop is a block, and how far below its top the link meets it.
    const stops = route.lanes.map((block) => ({ block, offset: LANE / 2 }));
    if (route.from) stops.unshift({ block: route.from, offset: route.before?.exit() ?? route.from.height / 2 });
    if (route.to) stops.push({ block: route.to, offset: route.after?.entry() ?? route.to.height / 2 });
    route.entry = () => level(stops[0]);
    route.exit = () => level(stops.at(-1));
    for (let i = 1; i < stops.length && first < last; i++) {
      stops[i].block.sources.push([stops[i], stops[i - 1]]);
      stops[i - 1].block.targets.push([stops[i - 1], stops[i]]);
    }
  }

  for (const column of columns) settle(column, () => [], false);
  for (let round = 0; round < 4; round++) {
    for (const column of columns.toReversed()) settle(column, (block) => block.targets, true);
    for (const column of columns) settle(column, (block) => block.sources, true);
  }
  for (const column of columns.toReversed()) settle(column, (block) => block.targets, true);
  for (let round = 0; round < 12; round++) {
    for (const column of columns) settle(column, (block) => [...block.sources, ...block.targets], false);
  }
  // Averaging leaves a chain slightly bent, so each card with one source is finally put level with it.
  for (const column of columns) {
    settle(column, ({ sources, targets }) => (sources.length === 1 ? sources : [...sources, ...targets]), false);
  }

  const top = Math.min(...columns.map((column) => column[0].y)) - PADDING - (frame.item.parent ? HEADING : 0);
  let left = PADDING;
  columns.forEach((column, i) => {
    const span = Math.max(...column.map((block) => block.width));
    // Links that climb far need room to do it in.
    const climbs = column.flatMap((block) => block.targets.map(([own, other]) => Math.abs(level(own) - level(other))));
    for (const block of column) Object.assign(block, { left, span, x: left + (span - block.width) / 2 });
    left += span + (i < columns.length - 1 ? Math.max(COLUMN_GAP, Math.max(0, ...climbs) / 3) : PADDING);
  });
  for (const block of columns.flat()) block.y -= top;
  frame.width = Math.max(left, textWidth(`− ${frame.item.title}`) + 2 * PADDING);
  frame.height = Math.max(...columns.map((column) => column.at(-1).y + column.at(-1).height)) + PADDING;
}

// Each block goes as far right as its uses allow, which keeps a weight beside the product that it enters.
function inColumns(blocks, routes) {
  const next = new Map(blocks.map((block) => [block, []]));
  for (const { from, to } of routes) if (from && to) next.get(from).push(to);
  const depths = new Map();
  const depthOf = (block) => {
    if (!depths.has(block)) {
      depths.set(block, -1); // folded boxes can form a cycle, which this cuts
      depths.set(block, 1 + Math.max(-1, ...next.get(block).map(depthOf)));
    }
    return depths.get(block);
  };
  const deepest = Math.max(...blocks.map(depthOf));
  const columns = Array.from({ length: deepest + 1 }, () => []);
  for (const block of blocks) {
    Object.assign(block, { column: deepest - depthOf(block), sources: [], targets: [] });
    columns[block.column].push(block);
  }
  return columns;
}

// Moves a column's blocks as near to level with their neighbours as they can be without overlapping.
function settle(column, neighboursOf, mayReorder) {
  for (const block of column) {
    const levels = neighboursOf(block).map(([own, other]) => level(other) - own.offset);
    block.wish = levels.length ? levels.reduce((a, b) => a + b) / levels.length : (block.y ?? -block.height / 2);
  }
  const middle = (block) => Math.round(block.wish + block.height / 2);
  if (mayReorder) column.sort((a, b) => middle(a) - middle(b));

  // Blocks that collide are pooled into a run, which sits at the mean of their wishes.
  const runs = [];
  let stacked = 0;
  for (const block of column) {
    const gap = block.isLane ? 0 : ROW_GAP / 2;
    block.y = stacked + gap;
    stacked += block.height + 2 * gap;
    let run = { blocks: [block], shift: block.wish - block.y };
    while (runs.length && runs.at(-1).shift > run.shift) {
      const above = runs.pop();
      const blocks = above.blocks.concat(run.blocks);
      run = { blocks, shift: (above.shift * above.blocks.length + run.shift * run.blocks.length) / blocks.length };
    }
    runs.push(run);
  }
  for (const run of runs) for (const block of run.blocks) block.y += run.shift;
}

// A link is a list of level stretches, each [left, right, y], which are then joined by curves.
function pointsOf({ source, target, routes }) {
  const points = [[source.x + source.width, source.left + source.span, source.y + source.height / 2]];
  for (const { frame, from, to, lanes } of routes) {
    if (from) points.at(-1)[1] = from.left + from.span;
    for (const lane of lanes) points.push([lane.left, lane.left + lane.span, lane.y + LANE / 2]);
    if (!to) points.at(-1)[1] = frame.x + frame.width;
  }
  return [...points, [target.left, target.x, target.y + target.height / 2]];
}

// Fans out the links on one side of a card, in the order in which they arrive, so that x * x shows two.
function spreadPorts(card, ends) {
  const gap = Math.min(26, (card.height - 16) / ends.length);
  ends.sort((a, b) => a[1][2] - b[1][2]).forEach((points, i) => (points[0][2] += gap * (i - (ends.length - 1) / 2)));
}

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font = "bold 16px") {
  ruler.font = `${font} Helvetica, Arial, sans-serif`;
  return ruler.measureText(text).width;
}
