// Generations stacked over time.

const total = (held) => held[0] + held[1] + held[2];

function roundStep(least, sized) {
  const unit = sized ? 1024 ** Math.floor(Math.log2(Math.max(least, 1)) / 10) : 1;
  if (sized && least > 200 * unit) return 2 ** Math.ceil(Math.log2(least));
  const decade = unit * 10 ** Math.floor(Math.log10(Math.max(least / unit, 1)));
  return [1, 2, 5, 10].find((step) => step * decade >= least) * decade;
}

// The time axis: [seconds between ticks, seconds in their unit, its name].
function timeScale(seconds, ticks) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [0.001, "ms"]];
  const [unit, name] = units.find(([size]) => seconds >= 3 * size) ?? units.at(-1);
  return [roundStep(seconds / ticks / unit, false) * unit, unit, name];
}

function drawChart(series, layers, width, height) {
  const [left, right, top, bottom] = [56, width - 14, 8, height - 20];
  const peak = Math.max(...series.held.map(total));
  const tallest = Math.max(peak, series.limit ?? 0);
  const step = roundStep(tallest / (height > 150 ? 5 : 3), series.sized);
  const most = Math.ceil(tallest / step) * step;
  const x = (share) => left + share * (right - left);
  const y = (held) => bottom - (held / most) * (bottom - top);
  const svg = makeSvg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  svg.ariaLabel = `${series.name} over time, peaking at ${amount(peak, series.sized)}`;
  const label = (text, x, y, anchor) => makeSvg("text", { x, y, "text-anchor": anchor }, text);

  for (let held = 0; held <= most; held += step)
    svg.append(
      makeSvg("line", { class: "grid", x1: left, x2: right, y1: y(held), y2: y(held) }),
      label(amount(held, series.sized), left - 8, y(held) + 4, "end"),
    );
  const [interval, unit, unitName] = timeScale(series.seconds, Math.max(width / 80, 2));
  for (let at = 0; at < series.seconds; at += interval)
    svg.append(label(`${count(at / unit)} ${unitName}`, x(at / series.seconds), height - 4, "middle"));

  const shareAt = (index) => (index + 1) / series.held.length;
  for (let layer = layers.length - 1; layer >= 0; layer--) {
    const tops = series.held.map((held, index) => {
      const sum = held.slice(0, layer + 1).reduce((a, b) => a + b);
      return `${x(shareAt(index)).toFixed(1)},${y(sum).toFixed(1)}`;
    });
    const points = `${left},${bottom} ${tops.join(" ")} ${right},${bottom}`;
    svg.append(makeSvg("polygon", { class: layers[layer][0], points }));
  }

  if (series.limit)
    svg.append(makeSvg("line", { class: "limit", x1: left, x2: right, y1: y(series.limit), y2: y(series.limit) }));

  const cursor = makeSvg("line", { class: "cursor", y1: top, y2: bottom });
  svg.onpointermove = (event) => {
    const share = (event.clientX - svg.getBoundingClientRect().left - left) / (right - left);
    const last = series.held.length - 1;
    const index = Math.min(Math.max(Math.round(share * series.held.length) - 1, 0), last);
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(shareAt(index)));
    svg.append(cursor);
    const when = `${((shareAt(index) * series.seconds) / unit).toFixed(1)} ${unitName}`;
    showTip(event, legend(series, layers, index, `After ${when}:`));
  };
  svg.onpointerleave = () => {
    cursor.remove();
    hideTip();
  };
  return svg;
}

function legend(series, layers, index, title) {
  const held = series.held.at(index);
  return make(
    "p.legend",
    make("b", `${title} ${series.estimated ? "~" : ""}${amount(total(held), series.sized)}`),
    layers.map(([swatch, name], layer) =>
      make(`span.key.${swatch}`, `${name} ${amount(held[layer], series.sized)}`),
    ),
    series.limit > 0 && make("span.key.limit", `limit ${amount(series.limit, series.sized)}`),
  );
}

// A site's history does not tell eden from the survivors.
const PROCESS_LAYERS = [["old", "old"], ["survivor", "survivor"], ["eden", "eden"]];
const SITE_LAYERS = [["old", "old"], ["survivor", "younger"]];

// It is drawn once it has a width, and again whenever that changes.
function chart(series, layers, height, title = series.name) {
  const canvas = make("div");
  canvas.style.height = `${height}px`;
  new ResizeObserver(() => {
    if (canvas.clientWidth) fill(canvas, drawChart(series, layers, canvas.clientWidth, height));
  }).observe(canvas);
  return make("div.chart", legend(series, layers, -1, title), canvas);
}

function sparkline(levels) {
  const tops = levels.map((level, index) => `${index * 5},${(17 - level / 16).toFixed(1)}`).join(" ");
  return makeSvg(
    "svg",
    { width: 75, height: 18, "aria-hidden": true },
    makeSvg("polygon", { points: `0,18 ${tops} 75,18`, stroke: "none" }),
    makeSvg("polyline", { points: tops, fill: "none" }),
  );
}
