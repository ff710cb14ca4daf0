// Buttons, keys and the pointer.

const byId = (id) => document.getElementById(id);
const canvas = byId("canvas");
const camera = { x: 0, y: 0, scale: 1, fitted: true };
const STEP_TIME = 1400; // milliseconds
const DRAG_PIXELS = 400; // for a slider's whole reach
const READABLE = 0.6; // the least scale at which cards can be read
let player = null;

function refresh() {
  const last = state.sight.steps.length - 1;
  paint();
  showStep();
  showDetails();
  Object.assign(byId("timeline"), { max: last, value: state.step });
  byId("play").textContent = player ? "Pause" : "Play";
  byId("reset").disabled = graph.numbers.every((number, slot) => Object.is(Number(number), numbers[slot]));
}

function look(changes) {
  Object.assign(camera, { fitted: false }, changes);
  world.setAttribute("transform", `translate(${camera.x},${camera.y}) scale(${camera.scale})`);
}

function centre({ x = 0, y = 0, width, height }, scale = camera.scale, flags = {}) {
  const view = canvas.getBoundingClientRect();
  const [left, top] = [view.width / 2 - scale * (x + width / 2), view.height / 2 - scale * (y + height / 2)];
  look({ scale, x: left, y: top, ...flags });
}

function scaleToFit({ width, height }) {
  const view = canvas.getBoundingClientRect();
  return Math.max(0.01, Math.min((view.width - 16) / width, (view.height - 16) / height, view.width / 800));
}

function fit() {
  centre(state.sight.frames[0], scaleToFit(state.sight.frames[0]), { fitted: true, following: false });
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  factor = Math.min(Math.max(camera.scale * factor, 0.01), 6) / camera.scale;
  look({ scale: camera.scale * factor, x: x - factor * (x - camera.x), y: y - factor * (y - camera.y) });
}

function bringIntoView(card) {
  const [view, face] = [canvas.getBoundingClientRect(), card.element.getBoundingClientRect()];
  const margins = [face.left - view.left, view.right - face.right, face.top - view.top, view.bottom - face.bottom];
  if (!camera.fitted && Math.min(...margins) < face.height) centre(card);
}

function goTo(step) {
  const { steps } = state.sight;
  state.step = Math.min(Math.max(step, 0), steps.length - 1);
  if (state.step === steps.length - 1) pause();
  // A graph too large to read whole is followed at a size that can be read.
  const { card } = steps[state.step];
  if (card && camera.fitted && camera.scale < READABLE) centre(card, 1.5 * READABLE, { following: true });
  else if (card) bringIntoView(card);
  else if (camera.following) fit();
  refresh();
}

function pause() {
  clearInterval(player);
  player = null;
}

function playOrPause() {
  if (player) pause();
  else player = setInterval(() => goTo(state.step + 1), STEP_TIME);
  goTo(player && state.step === state.sight.steps.length - 1 ? 0 : state.step);
}

const lastForwardStep = () => state.sight.steps.findLastIndex(({ pass }) => pass === "start" || pass === "forward");

function toggle(box) {
  box.open = !box.open;
  const { cards, links } = inSight();
  if (cards.size > graph.mostCards || links.length > graph.mostLinks) {
    box.open = !box.open;
    byId("notice").textContent = "That would be too much to lay out. Close another box first.";
    return;
  }
  byId("notice").textContent = "";
  const { pass, card } = state.sight.steps[state.step];
  build();
  const { steps, frames } = state.sight;
  // If the current step is inside the box, the walk goes on from where the box begins.
  const isSame = (item) => item === card.item || [item, card.item].every((item) => lineage(item).includes(box));
  state.step = steps.findIndex((step) => step.pass === pass && (!card || isSame(step.card.item)));
  // Where the whole graph would be too small to read, the opened box is what matters.
  const opened = frames.find((frame) => frame.item === box);
  if (opened && scaleToFit(frames[0]) < 0.35) centre(opened, Math.min(scaleToFit(opened), 1));
  else fit();
  [...world.querySelectorAll("[tabindex]")].find((element) => element.item === box).focus({ preventScroll: true });
  refresh();
}

function activate(item) {
  if (item?.isBox) return toggle(item);
  state.selected = item;
  buildDetails();
  refresh();
}

function change(slot, value) {
  setNumber(slot, value);
  refresh();
}

// Moves a value by a number of pixels, to a round number.
function nudge(slot, from, pixels) {
  const unit = reachOf(slot) / DRAG_PIXELS;
  change(slot, Number((from + Math.round(pixels) * unit).toPrecision(12)));
}

function nudgeSelected(pixels) {
  const node = state.selected;
  if (node && isDraggable(node)) nudge(node.value[0], numbers[node.value[0]], pixels);
}

const ACTIONS = {
  start: () => goTo(0),
  back: () => goTo(state.step - 1),
  play: playOrPause,
  next: () => goTo(state.step + 1),
  end: () => goTo(Infinity),
  reset() {
    resetNumbers();
    buildDetails();
    refresh();
  },
  smaller: () => zoom(1 / 1.3),
  fit,
  larger: () => zoom(1.3),
  theme() {
    const { dataset } = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
  },
};
for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);

// Presenters' remote controls send PageUp and PageDown.
const KEYS = {
  Home: ACTIONS.start,
  ArrowLeft: ACTIONS.back,
  PageUp: ACTIONS.back,
  " ": ACTIONS.play,
  ArrowRight: ACTIONS.next,
  PageDown: ACTIONS.next,
  End: ACTIONS.end,
  r: ACTIONS.reset,
  "-": ACTIONS.smaller,
  0: ACTIONS.fit,
  "+": ACTIONS.larger,
  "=": ACTIONS.larger,
  t: ACTIONS.theme,
  ArrowUp: () => nudgeSelected(10),
  ArrowDown: () => nudgeSelected(-10),
  Escape: () => activate(null),
};
const PANS = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || (target.matches("#details input") && key !== "Escape")) return;
  if (event.shiftKey && key in PANS) look({ x: camera.x + PANS[key][0], y: camera.y + PANS[key][1] });
  else if (key === "Enter" && target.item) activate(target.item);
  else if (key in KEYS) KEYS[key]();
  else return;
  event.preventDefault();
});

canvas.addEventListener("pointerdown", (down) => {
  if (down.button !== 0) return;
  const item = down.target.closest("[tabindex]")?.item;
  const slot = item && isDraggable(item) ? item.value[0] : null;
  const from = { ...camera, value: numbers[slot] };
  let moved = false;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (move) => {
    const [dx, dy] = [move.clientX - down.clientX, move.clientY - down.clientY];
    if (!moved && Math.hypot(dx, dy) < 4) return;
    if (!moved && slot !== null) activate(item);
    moved = true;
    if (slot === null) look({ x: from.x + dx, y: from.y + dy });
    else nudge(slot, from.value, dx);
  };
  canvas.onpointerup = canvas.onpointercancel = ({ type }) => {
    canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
    if (!moved && type === "pointerup") activate(item);
  };
});

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const view = canvas.getBoundingClientRect();
  zoom(Math.exp(-event.deltaY / 400), event.clientX - view.left, event.clientY - view.top);
});

canvas.addEventListener("keyup", ({ key, target }) => {
  if (key === "Tab" && state.sight.cards.has(target.item)) bringIntoView(state.sight.cards.get(target.item));
});

byId("timeline").addEventListener("input", ({ target }) => goTo(target.valueAsNumber));
byId("details").addEventListener("input", ({ target }) => {
  if (target.type === "range") target.value = Number(target.valueAsNumber.toPrecision(3));
  if (!Number.isNaN(target.valueAsNumber)) change(target.numberSlot, target.valueAsNumber);
});
new ResizeObserver(() => camera.fitted && fit()).observe(canvas);

build();
state.step = graph.startsAtEnd ? state.sight.steps.length - 1 : lastForwardStep();
buildDetails();
fit();
refresh();
