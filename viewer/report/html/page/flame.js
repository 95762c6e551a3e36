// The flame graph, with callers above their callees. A click zooms in on a frame.

const FRAME_HEIGHT = 22;
const NARROWEST_SHARE = 0.001;
const NAME_ROOM = 24; // The pixels that a frame needs to show its name,
const FIGURE_ROOM = 150; // and its figure too.

function flameTree(rows) {
  const path = [];
  for (const [depth, name, weight, leaked, own] of rows) {
    path[depth] = { depth, name, weight, leaked, own, parent: path[depth - 1], children: [] };
    path[depth].parent?.children.push(path[depth]);
  }
  return path[0];
}

// Where each arrow key leads from a frame, among those that are drawn.
function neighbour(node, key, drawn) {
  const row = drawn.filter((other) => other.depth === node.depth);
  return {
    ArrowUp: node.parent,
    ArrowDown: drawn.find((other) => other.parent === node),
    ArrowLeft: row[row.indexOf(node) - 1],
    ArrowRight: row[row.indexOf(node) + 1],
  }[key];
}

// It opens on what --rank names, or else on what the first process leaks.
function firstFlame() {
  const { series, leading_kind } = report.processes[0];
  const ofHandles = series.some((one) => one.kind === leading_kind && !one.sized);
  const fits = (one) =>
    report.ranking === "leak" ? one.unit === (ofHandles ? "handles" : null) : one.ranking === report.ranking;
  return Math.max(report.flames.findIndex(fits), 0);
}

function setUpFlame() {
  const container = byId("flame-frames");
  const search = byId("flame-search");
  const buttons = new Map(); // By node. Only one of them is a tab stop.
  let graph, root, zoomed;

  const weighed = (weight) => (graph.unit ? `${count(weight)} ${graph.unit}` : bytes(weight));
  const isFound = (node) => search.value && node.name.toLowerCase().includes(search.value.toLowerCase());
  const foundWeight = (node) =>
    isFound(node) ? node.weight : node.children.reduce((sum, child) => sum + foundWeight(child), 0);

  const describe = (node) => [
    make("p", make("code", node.name)),
    make("b", `${weighed(node.weight)}, ${percent(node.weight / root.weight)}`),
    node.leaked > 0 && make("span.leak.toned", ` (${weighed(node.leaked)} at leaking sites)`),
  ];

  function focused(node, button) {
    for (const other of buttons.values()) other.tabIndex = other === button ? 0 : -1;
    if (!button.matches(":focus-visible")) return;
    button.scrollIntoView({ block: "nearest" });
    const { left, top } = button.getBoundingClientRect();
    showTip({ clientX: left, clientY: top + FRAME_HEIGHT / 2 }, describe(node));
  }

  function frame(node, start, share, width) {
    const button = make(`button.frame.${node.own ? "own" : "foreign"}`, share * width > NAME_ROOM && brief(node.name));
    button.classList.toggle("leaking", node.leaked > node.weight / 2);
    button.classList.toggle("caller", node.depth < zoomed.depth);
    button.classList.toggle("found", Boolean(isFound(node)));
    button.ariaLabel = `${node.name}, ${weighed(node.weight)}`;
    button.tabIndex = node === zoomed ? 0 : -1;
    if (share * width > FIGURE_ROOM) button.dataset.figure = amount(node.weight, !graph.unit);
    Object.assign(button.style, {
      left: `${100 * start}%`,
      width: `${100 * share}%`,
      top: `${node.depth * FRAME_HEIGHT}px`,
    });
    button.onclick = () => draw(node, true);
    button.onpointermove = (event) => showTip(event, describe(node));
    button.onfocus = () => focused(node, button);
    button.onblur = hideTip;
    button.onkeydown = (event) => {
      if (!event.key.startsWith("Arrow") || event.altKey) return;
      event.preventDefault();
      buttons.get(neighbour(node, event.key, [...buttons.keys()]))?.focus();
    };
    return button;
  }

  function note() {
    const all = weighed(root.weight);
    const share = `${weighed(zoomed.weight)}, ${percent(zoomed.weight / root.weight)} of ${all}.`;
    const total = graph.ranking === "churn" ? `${all} at the sites that were stored.` : `${all} in all.`;
    return [
      search.value && make("b", `Matches: ${graph.whole ? "" : "at least "}${weighed(foundWeight(zoomed))}. `),
      zoomed === root ? total : [make("code", zoomed.name), `: ${share}`],
      !graph.whole && " The narrowest frames are left out, but count towards their callers.",
    ];
  }

  function draw(target, focus = container.contains(document.activeElement)) {
    zoomed = target;
    buttons.clear();
    const width = container.clientWidth;
    let deepest = 0;
    const place = (node, start) => {
      const share = node.weight / zoomed.weight;
      if (share < NARROWEST_SHARE) return;
      buttons.set(node, frame(node, start, share, width));
      deepest = Math.max(deepest, node.depth);
      for (const child of node.children) {
        place(child, start);
        start += child.weight / zoomed.weight;
      }
    };
    const callers = [];
    for (let caller = zoomed.parent; caller; caller = caller.parent) callers.unshift(caller);
    for (const caller of callers) buttons.set(caller, frame(caller, 0, 1, width));
    place(zoomed, 0);
    fill(container, [...buttons.values()]).style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    fill(byId("flame-note"), note());
    hideTip();
    if (focus) buttons.get(zoomed).focus({ preventScroll: true });
  }

  container.onpointerleave = hideTip;
  search.oninput = () => draw(zoomed);
  addEventListener("resize", () => draw(zoomed));
  addEventListener("keydown", (event) => event.key === "Escape" && zoomed !== root && draw(root));
  makeTabs(byId("measures"), report.flames.map((one) => one.name), firstFlame(), (index) => {
    graph = report.flames[index];
    root = flameTree(graph.rows);
    draw(root);
  });
}
