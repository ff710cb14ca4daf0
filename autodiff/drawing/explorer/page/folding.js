// What is in sight, given which boxes are open: cards, the links between them, and the order of the two passes.

const { nodes, edges, boxes } = graph;
const root = nodes.at(-1);

for (const box of boxes) Object.assign(box, { isBox: true, children: [], parent: boxes[box.parent] });
for (const node of nodes) Object.assign(node, { inputs: [], uses: [], parent: boxes[node.parent] });
for (const node of nodes) node.title ??= node.name;
for (const item of [...nodes, ...boxes.slice(1)].sort((a, b) => a.place - b.place)) item.parent.children.push(item);
for (const edge of edges) {
  Object.assign(edge, { source: nodes[edge.source], target: nodes[edge.target] });
  edge.source.uses.push(edge);
  edge.target.inputs.push(edge);
}

// The boxes around an item, from the outermost, and then the item itself.
const lineage = (item) => (item.parent ? [...lineage(item.parent), item] : [item]);

function inSight() {
  const cards = new Map();
  const cardOf = new Map();
  for (const node of nodes) {
    const item = lineage(node).find((item) => !item.open);
    if (!cards.has(item)) cards.set(item, { item, nodes: [], outputs: new Set(), inputs: [], uses: [] });
    cardOf.set(node, cards.get(item));
    cards.get(item).nodes.push(node);
  }
  const links = [];
  for (const edge of edges) {
    const [source, target] = [cardOf.get(edge.source), cardOf.get(edge.target)];
    if (source === target) continue;
    source.outputs.add(edge.source);
    let link = (source.item.isBox || target.item.isBox) && target.inputs.find((link) => link.source === source);
    if (!link) {
      links.push((link = { source, target, edges: [] }));
      source.uses.push(link);
      target.inputs.push(link);
    }
    link.edges.push(edge);
  }
  return { cards, cardOf, links, steps: stepsThrough([...cards.values()]) };
}

function stepsThrough(cards) {
  const order = [];
  const met = new Set();
  const visit = (card) => {
    if (met.has(card)) return;
    met.add(card);
    card.inputs.forEach((link) => visit(link.source));
    order.push(card);
  };
  cards.forEach(visit);
  const computed = order.filter((card) => card.nodes.some((node) => !node.leaf));
  const steps = [{ pass: "start" }];
  for (const card of computed) card.computedAt = steps.push({ pass: "forward", card }) - 1;
  if (!root.gradient) return steps;
  steps.push({ pass: "seed", card: order.at(-1) });
  for (const card of computed.reverse()) {
    if (card.nodes.some((node) => node.gradient)) card.passedAt = steps.push({ pass: "backward", card }) - 1;
  }
  return [...steps, { pass: "done" }];
}
