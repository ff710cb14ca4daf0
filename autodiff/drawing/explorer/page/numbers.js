// Every number on the page sits in a slot, and a straight-line program from Python recomputes the slots.
// The gradients' own graph is part of that program, so there are only forward functions here.

const graph = JSON.parse(document.getElementById("graph").textContent);

function remainder(a, b) {
  const rest = a % b;
  return rest !== 0 && rest < 0 !== b < 0 ? rest + b : rest;
}

function erfc(x) {
  if (x < 0) return 2 - erfc(-x);
  const bell = Math.exp(-x * x) / Math.sqrt(Math.PI);
  let sum = 0;
  if (x < 1.5) {
    for (let n = 0, term = x; n < 40; term *= (2 * x * x) / (2 * ++n + 1)) sum += term;
    return 1 - 2 * bell * sum;
  }
  for (let n = 120; n > 0; n--) sum = n / 2 / (x + sum); // Laplace's continued fraction
  return bell / (x + sum);
}

const logaddexp = (a, b) => (a === b ? a + Math.LN2 : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b))));

const FUNCTIONS = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  negative: (x) => -x,
  power: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b),
  remainder,
  floor_divide: (a, b) => (b === 0 ? a / b : Math.round((a - (a % b)) / b) - (remainder(a, b) !== a % b)),
  less: (a, b) => a < b,
  less_equal: (a, b) => a <= b,
  greater: (a, b) => a > b,
  greater_equal: (a, b) => a >= b,
  equal: (a, b) => a === b,
  not_equal: (a, b) => a !== b,
  bitwise_and: (a, b) => a & b,
  bitwise_or: (a, b) => a | b,
  bitwise_xor: (a, b) => a ^ b,
  truth: (x) => x !== 0,
  logical_not: (x) => x === 0,
  rint: (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x)),
  where: (condition, a, b) => (condition !== 0 ? a : b),
  fabs: Math.abs,
  maximum: Math.max,
  minimum: Math.min,
  exp2: (x) => 2 ** x,
  logaddexp,
  erfc,
};
for (const name of `abs sign floor ceil trunc exp expm1 log log2 log10 log1p sqrt cbrt hypot sin cos tan sinh cosh tanh
  arcsin arccos arctan arctan2 arcsinh arccosh arctanh`.split(/\s+/)) {
  FUNCTIONS[name] = Math[name.replace("arc", "a")];
}

const numbers = Float64Array.from(graph.numbers, Number);
const unknown = graph.program.find(([, name]) => !Object.hasOwn(FUNCTIONS, name));
const whyFrozen = graph.whyFrozen ?? (unknown && `this page cannot compute ${unknown[1]}`);

function setNumber(slot, value) {
  numbers[slot] = value;
  for (const [out, name, ...operands] of graph.program) {
    numbers[out] = FUNCTIONS[name](...operands.map((operand) => numbers[operand]));
  }
}

function resetNumbers() {
  numbers.set(graph.numbers.map(Number));
}

// A quantity is the slots of a number's or an array's entries. Of a large array only a summary comes from Python.
const entriesOf = (quantity) => quantity.summary?.map(Number) ?? quantity.map((slot) => numbers[slot]);
const sizeOf = (entries) => entries.reduce((size, x) => Math.hypot(size, x), 0);

function signOf(entries) {
  if (!entries.every(Number.isFinite)) return "broken";
  const positive = entries.some((x) => x > 0);
  const negative = entries.some((x) => x < 0);
  return positive && negative ? "mixed" : positive ? "positive" : negative ? "negative" : "zero";
}

// Four significant digits, written as Python writes them.
function format(x) {
  if (!Number.isFinite(x)) return Number.isNaN(x) ? "nan" : x > 0 ? "inf" : "-inf";
  // Python rounds an exact half to the even digit, and JavaScript away from zero.
  x = Number(x.toExponential(30).replace(/(\.\d\d[02468])50+e/, "$1e"));
  const [digits, exponent] = x.toExponential(3).split("e").map(Number);
  if (exponent >= -4 && exponent < 4) return String(Number(x.toPrecision(4)));
  return `${digits}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
