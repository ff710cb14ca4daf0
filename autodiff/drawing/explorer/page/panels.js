// The words beside the graph: the current step's formula, and the details of the selected node.

const MOST_ROWS = 12;
const KEY_HELP = { "← →": "step", Space: "play", "+ − 0": "zoom", "Tab Enter": "select", "↑ ↓": "change", t: "theme" };
const gradientName = (node) => (graph.seedIsOne ? `∂${root.name}/∂${node.name}` : `${node.name}.grad`);
const bracketed = (rule) => (/^-| [-+] /.test(rule) && rule.includes(" ") ? `[${rule}]` : factor(rule));
const paragraph = (text) => element("p", {}, text);
const heading = (kind, text) => element("h2", {}, element("small", {}, kind), text);
const gradientText = (node) => flowText(entriesOf(node.gradient), node.shape);
const coloured = (entries, isArray) => element("td", { class: signOf(entries) }, flowText(entries, isArray));
const equation = (node) => (node.leaf ? node.name : `${node.name} = ${node.formula}`);

function table(rows) {
  const cell = (content) => (typeof content === "string" ? element("td", {}, content) : content);
  const shown = rows.length > MOST_ROWS ? [...rows.slice(0, MOST_ROWS), [`… ${rows.length - MOST_ROWS} more`]] : rows;
  return element("table", {}, ...shown.map((row) => element("tr", {}, ...row.map(cell))));
}

// "a + b = c", for a node whose gradient arrives by several uses.
function sumOfShares(node) {
  const uses = node.uses.filter((edge) => edge.share);
  if (uses.length < 2) return null;
  const terms = uses.slice(0, 6).map((edge) => factor(flowText(entriesOf(edge.share), node.shape)));
  const sum = node.shape ? "" : `: ${terms.join(" + ")}${uses.length > 6 ? " + …" : ""} = ${gradientText(node)}`;
  return `${node.name} is used ${uses.length === 2 ? "twice" : `${uses.length} times`}, so the shares add${sum}.`;
}

function chainRule(edge) {
  const { source, target } = edge;
  const slope = edge.local && factor(format(entriesOf(edge.local)[0]));
  const figures = slope ? `= ${gradientText(target)} × ${slope} =` : source.shape ? "of" : "=";
  const symbols = edge.local ? `${gradientName(target)} × ${bracketed(edge.rule)}` : edge.rule;
  return [gradientName(source), "+=", symbols, figures, coloured(entriesOf(edge.share), source.shape)];
}

const STEP_TEXT = {
  start: () => [
    heading("START", "Only the inputs are known"),
    paragraph("The forward pass computes each node from the nodes before it. Press → or Play."),
  ],
  forward(card) {
    const { item, nodes, inputs } = card;
    const known = [...new Set(inputs.flatMap((link) => link.edges.map((edge) => edge.source)))];
    const is = (node) => `${node.shape ? "of" : "="} ${valueText(node)}`;
    const list = known.slice(0, MOST_ROWS).map((node) => `${node.name} ${is(node)}`);
    const results = shownBy(card).map((node) => [equation(node), is(node)]);
    return [
      heading("FORWARD", item.isBox ? `${item.title}: ${counted(nodes.length, "node")} in one step` : item.name),
      table(results),
      paragraph(list.length ? `from ${list.join(", ")}${known.length > MOST_ROWS ? ", …" : ""}` : ""),
    ];
  },
  seed: () => [
    heading("BACKWARD", `${gradientName(root)} = ${gradientText(root)}`),
    paragraph("The backward pass starts at the result, and visits the nodes in reverse. That way each node has heard " +
      "from all its uses before it passes its gradient on."),
  ],
  backward({ item, inputs }) {
    const edges = inputs.flatMap((link) => link.edges).filter((edge) => edge.share);
    const incoming = edges.some((edge) => !edge.local) && !item.isBox ? `, where g = ${gradientName(item)}` : "";
    const title = `through ${item.isBox ? item.title : equation(item)}${incoming}`;
    const completed = [...new Set(edges.map((edge) => edge.source))].filter((node) => node.uses.length > 1);
    const notes = completed.slice(0, 2).map((node) =>
      gradientSoFar(node)?.partial ? `${node.name} has other uses, and waits for their shares.` : sumOfShares(node));
    return [heading("BACKWARD", title), table(edges.map(chainRule)), ...notes.filter(Boolean).map(paragraph)];
  },
  done() {
    const leaves = nodes.filter((node) => node.leaf && node.gradient);
    const entry = (node) => element("table", { class: "inline" }, element("tr", {},
      element("td", {}, `${gradientName(node)} =`), coloured(entriesOf(node.gradient), node.shape)));
    if (leaves.length <= MOST_ROWS) return [heading("DONE", "Every gradient is known"), ...leaves.map(entry)];
    const sizes = new Map(leaves.map((node) => [node, sizeOf(entriesOf(node.gradient))]));
    const largest = leaves.sort((a, b) => sizes.get(b) - sizes.get(a)).slice(0, 9);
    return [heading("DONE", `The largest of ${counted(leaves.length, "gradient")}`), ...largest.map(entry)];
  },
};

function showStep() {
  const { pass, card } = state.sight.steps[state.step];
  document.getElementById("step").replaceChildren(...STEP_TEXT[pass](card));
}

function entriesText(node, quantity) {
  if (quantity.summary) return quantity.text;
  const entries = entriesOf(quantity);
  if (!node.shape) return Number.isFinite(entries[0]) ? String(Number(entries[0].toPrecision(10))) : format(entries[0]);
  return entries.slice(0, MOST_ROWS).map(format).join("  ") + (entries.length > MOST_ROWS ? "  …" : "");
}

function slider(node, slot, index) {
  const start = Number(graph.numbers[slot]);
  const reach = reachOf(slot);
  const name = node.shape ? `${node.name}, entry ${index}` : node.name;
  const inputs = [{ type: "range", min: start - reach, max: start + reach }, { type: "number" }].map((attributes) =>
    Object.assign(element("input", { ...attributes, step: "any", "aria-label": name }), { numberSlot: slot }));
  return element("label", {}, ...inputs);
}

// How far a slider reaches to each side: past zero, in a round number that suits the value's size.
function reachOf(slot) {
  const size = Math.abs(Number(graph.numbers[slot]));
  return size > 0 && size < Infinity && (size < 0.01 || size > 2) ? 2 * 10 ** Math.ceil(Math.log10(size)) : 4;
}

// The sliders are made once for each selection, so that redrawing the numbers does not take one out of the hand.
function buildDetails() {
  const node = state.selected;
  const details = document.getElementById("details");
  if (!node) {
    const click = `Click a node for its details${boxes.length > 1 ? ", or a box's name to open or close it" : ""}.`;
    const drag = whyFrozen ? `The numbers are fixed, as ${whyFrozen}.` : "Drag a yellow node sideways to change it.";
    const keys = Object.entries(KEY_HELP).map(([key, use]) =>
      element("span", { class: "key" }, element("kbd", {}, key), ` ${use}`));
    details.replaceChildren(paragraph(click), paragraph(drag), ...keys);
    return;
  }
  const adjustable = node.leaf && !whyFrozen && node.value.length <= MOST_ROWS;
  const sliders = adjustable ? node.value.map((slot, index) => slider(node, slot, index)) : [];
  details.replaceChildren(element("h2", {}, equation(node)), element("div", { id: "facts" }), ...sliders);
}

function showDetails() {
  const node = state.selected;
  if (!node) return;
  const rows = [["value", entriesText(node, node.value)]];
  if (node.shape) rows.unshift(node.shape.split(/(?<=shape) /));
  const gradient = gradientSoFar(node);
  const isKnown = gradient && !gradient.partial;
  if (isKnown) rows.push([gradientName(node), entriesText(node, node.gradient)]);
  if (node.parent.parent) rows.push(["in", lineage(node.parent).slice(1).map((box) => box.title).join(" / ")]);
  document.getElementById("facts").replaceChildren(table(rows), paragraph((isKnown && sumOfShares(node)) || ""));
  for (const input of document.querySelectorAll("#details input")) {
    if (input !== document.activeElement) input.value = numbers[input.numberSlot];
  }
}
