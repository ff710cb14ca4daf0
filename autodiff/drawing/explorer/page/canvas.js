// The graph as SVG: `build` lays it out after a box opens or closes, and `paint` writes the numbers of the moment.

const state = { sight: null, step: 0, selected: null };
const world = document.getElementById("world");
const CARD_HEIGHT = 72;
const MOST_LABELS = 3; // on the links into one card

// Text only ever enters the page through `append`, so a label cannot become markup.
function element(tag, attributes = {}, ...children) {
  const isSvg = ["g", "rect", "path", "text"].includes(tag);
  const made = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const isDraggable = (item) => item.leaf && !item.shape && !whyFrozen;
const hasReported = (edge) => state.sight.cardOf.get(edge.target).passedAt <= state.step;
const sharesOf = (edges) => edges.flatMap((edge) => (edge.share ? entriesOf(edge.share) : []));
const flowText = (entries, isArray) => (isArray ? `norm ${format(sizeOf(entries))}` : format(entries[0]));
const valueText = (node) => node.shape ?? format(entriesOf(node.value)[0]);
const factor = (text) => (text.startsWith("-") ? `(${text})` : text);
const titleOf = (item) => (item.isBox ? `+ ${item.title}` : item.title);

// The nodes whose numbers a card shows. For a folded box, those are the ones that the rest of the graph uses.
const shownBy = (card) => (card.outputs.size ? [...card.outputs] : [card.nodes.at(-1)]);

function outputText(card) {
  const shown = shownBy(card);
  const kind = shown.every((node) => node.leaf) ? "input" : "output";
  return shown.length > 1 ? counted(shown.length, kind) : valueText(shown[0]);
}

// A node's gradient as far as the backward pass has come: whole, a partial sum, or null.
function gradientSoFar(node) {
  const uses = node.uses.filter((edge) => edge.share);
  const reported = uses.filter(hasReported);
  const seeded = !["start", "forward"].includes(state.sight.steps[state.step].pass);
  if (!node.gradient || !seeded || (uses.length && !reported.length)) return null;
  if (reported.length === uses.length) return { entries: entriesOf(node.gradient) };
  return { entries: node.shape ? null : [sharesOf(reported).reduce((a, b) => a + b)], partial: true };
}

function build() {
  const sight = (state.sight = inSight());
  for (const card of sight.cards.values()) {
    card.note = card.item.isBox ? counted(card.nodes.length, "node") : (card.item.formula ?? "");
    const widths = [textWidth(titleOf(card.item)), textWidth(card.note, "13px"), textWidth(outputText(card), "16px")];
    card.width = Math.max(...widths, textWidth("grad -0.0008888", "bold 14px") - 8) + 16;
    card.height = CARD_HEIGHT + (card.note ? 16 : 0);
  }
  sight.frames = layOut(sight);
  world.replaceChildren(...sight.frames.slice(1).map(frameElement));
  for (const link of sight.links) world.append(linkElement(link));
  for (const link of sight.links) world.append(link.label);
  for (const card of sight.cards.values()) world.append(cardElement(card));
}

function frameElement({ item, x, y, width, height }) {
  const attributes = { x: x + PADDING, y: y + HEADING - 2, tabindex: 0, role: "button" };
  const title = element("text", attributes, `− ${item.title}`);
  title.item = item;
  return element("g", { class: "frame" }, element("rect", { x, y, width, height }), title);
}

function linkElement(link) {
  const [, tip, height] = link.points.at(-1);
  let d = "";
  link.points.forEach(([left, right, y], i) => {
    const [, x0, y0] = link.points[i - 1] ?? [];
    const isLast = i === link.points.length - 1;
    const end = isLast ? Math.min(left, tip - 14) : left;
    d += i ? `C${(x0 + end) / 2},${y0} ${(x0 + end) / 2},${y} ${end},${y}` : `M${left},${y}`;
    d += `H${isLast ? tip - 8 : right}`;
  });
  link.wire = element("path", { class: "wire", d });
  // The label goes on the side that the wire does not come from, unless another link arrives there.
  const isLowest = link.target.inputs.every((other) => other.points.at(-1)[2] <= height);
  const below = isLowest && link.points.at(-2)[2] < height - 4;
  link.label = element("text", { class: "local", x: tip - 5, y: height + (below ? 18 : -8) });
  link.element = element("g", {}, link.wire, element("path", { class: "head", d: `M${tip},${height}l-10,-5.5v11z` }));
  return link.element;
}

function cardElement(card) {
  const { item, x, y, width, height } = card;
  const line = (y, kind, text = "") => element("text", { x: width / 2, y, class: kind }, text);
  card.value = line(height - 30, "value");
  card.gradient = line(height - 10, "gradient");
  card.element = element("g", { transform: `translate(${x},${y})`, tabindex: 0, role: "button" });
  card.element.item = item;
  if (item.isBox) card.element.append(element("rect", { x: 5, y: -5, width, height }));
  card.element.append(element("rect", { class: "face", width, height }), line(22, "title", titleOf(item)));
  card.element.append(line(39, "note", card.note), card.value, card.gradient);
  return card.element;
}

const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

function paint() {
  const { cards, links, steps } = state.sight;
  const step = steps[state.step];
  world.setAttribute("class", step.pass);
  for (const card of cards.values()) paintCard(card, step);

  const hidden = [...cards.values()].reduce((sum, card) => sum + (card.item.isBox ? card.nodes.length : 0), 0);
  const count = `${hidden.toLocaleString("en")} of ${counted(nodes.length, "node")} are folded`;
  document.getElementById("hidden").textContent = hidden ? count : "";

  const flows = links.map((link) => sharesOf(link.edges));
  const largest = Math.max(0, ...flows.map(sizeOf).filter(Number.isFinite));
  links.forEach((link, i) => {
    const flowing = flows[i].length && link.target.passedAt <= state.step;
    const sign = flowing ? signOf(flows[i]) : "still";
    const share = sign === "broken" ? 0.25 : sizeOf(flows[i]) / largest || 0;
    const [thinnest, widest] = graph.widths;
    const crowded = link.target.inputs.length > MOST_LABELS;
    const current = link.target === step.card && step.pass !== "seed";
    const dimmed = link.edges.every((edge) => edge.dimmed);
    link.element.setAttribute("class", classes({ link: true, [sign]: true, current, crowded, dimmed }));
    link.wire.setAttribute("stroke-width", flowing ? 1.3 * (thinnest + (widest - thinnest) * Math.sqrt(share)) : 1.6);
    const { local } = link.edges[0];
    const labelled = flowing && local && !crowded && !link.target.item.isBox && link.edges.length === 1;
    link.label.textContent = labelled ? `×${factor(format(entriesOf(local)[0]))}` : "";
  });
}

function paintCard(card, step) {
  const { item } = card;
  const shown = shownBy(card);
  const waiting = card.computedAt > state.step;
  card.value.textContent = waiting ? "?" : outputText(card);

  const gradients = shown.map(gradientSoFar).filter(Boolean);
  const entries = gradients.flatMap((gradient) => gradient.entries ?? []);
  const partial = gradients.some((gradient) => gradient.partial);
  const isArray = shown.length > 1 || shown[0].shape;
  const whole = isArray ? `‖grad‖ ${format(sizeOf(entries))}` : `grad ${format(entries[0])}`;
  const soFar = isArray ? "adding up …" : `${format(entries[0])} + …`;
  card.gradient.textContent = !gradients.length ? "" : partial ? soFar : whole;
  card.gradient.setAttribute("class", classes({ gradient: true, [signOf(entries)]: true, partial }));

  card.element.setAttribute("class", classes({
    card: true,
    box: item.isBox,
    leaf: item.leaf,
    draggable: isDraggable(item),
    waiting,
    current: card === step.card,
    selected: item === state.selected,
    highlighted: item.highlighted,
    dimmed: card.nodes.every((node) => node.dimmed),
  }));
}
