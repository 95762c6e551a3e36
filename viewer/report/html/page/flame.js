// The flame graph, with callers above their callees. A click zooms in on a frame.

const FRAME_HEIGHT = 22;
const NARROWEST_SHARE = 0.001;

function flameTree(rows) {
  const path = [];
  for (const [depth, name, weight, leaked, own] of rows) {
    path[depth] = { depth, name, weight, leaked, own, parent: path[depth - 1], children: [] };
    path[depth].parent?.children.push(path[depth]);
  }
  return path[0];
}

function setUpFlame() {
  const container = byId("flame-frames");
  const search = byId("flame-search");
  let graph, root, zoomed;

  const weighed = (weight) => (graph.unit ? `${count(weight)} ${graph.unit}` : bytes(weight));
  const isFound = (node) => search.value && node.name.toLowerCase().includes(search.value.toLowerCase());
  const foundWeight = (node) =>
    isFound(node) ? node.weight : node.children.reduce((sum, child) => sum + foundWeight(child), 0);

  function frame(node, start, share) {
    const button = make(`button.frame.${node.own ? "own" : "foreign"}`, share > 0.02 && node.name);
    button.classList.toggle("leaking", node.leaked > node.weight / 2);
    button.ariaLabel = `${node.name}, ${weighed(node.weight)}`;
    button.classList.toggle("caller", node.depth < zoomed.depth);
    button.classList.toggle("found", Boolean(isFound(node)));
    Object.assign(button.style, {
      left: `${100 * start}%`,
      width: `${100 * share}%`,
      top: `${node.depth * FRAME_HEIGHT}px`,
    });
    button.onclick = () => draw(node);
    button.onpointermove = (event) =>
      showTip(
        event,
        make("p", make("code", node.name)),
        make("b", `${weighed(node.weight)}, ${percent(node.weight / root.weight)}`),
        node.leaked > 0 && make("span.leak.toned", ` (${weighed(node.leaked)} at leaking sites)`),
      );
    return button;
  }

  function draw(target) {
    zoomed = target;
    const frames = [];
    let deepest = 0;
    const place = (node, start) => {
      const share = node.weight / zoomed.weight;
      if (share < NARROWEST_SHARE) return;
      frames.push(frame(node, start, share));
      deepest = Math.max(deepest, node.depth);
      for (const child of node.children) {
        place(child, start);
        start += child.weight / zoomed.weight;
      }
    };
    for (let caller = zoomed.parent; caller; caller = caller.parent) frames.unshift(frame(caller, 0, 1));
    place(zoomed, 0);
    fill(container, frames).style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    hideTip();
    fill(
      byId("flame-note"),
      search.value && make("b", `Matches: ${graph.whole ? "" : "at least "}${weighed(foundWeight(root))}. `),
      `${weighed(root.weight)} in all. Click a frame to zoom ${zoomed === root ? "in" : "out, or press Esc"}.`,
      !graph.whole && " The narrowest frames are left out, but count towards their callers.",
    );
  }

  container.onpointerleave = hideTip;
  search.oninput = () => draw(zoomed);
  addEventListener("keydown", (event) => event.key === "Escape" && draw(root));

  const first = report.flames.findIndex((one) =>
    report.ranking === "leak"
      ? one.unit === (leadingKind === "heap" ? null : "handles")
      : one.ranking === report.ranking,
  );
  makeTabs(byId("measures"), report.flames.map((one) => one.name), Math.max(first, 0), (index) => {
    graph = report.flames[index];
    root = flameTree(graph.rows);
    draw(root);
  });
}
