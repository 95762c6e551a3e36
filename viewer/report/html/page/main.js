// The conclusion, the process in view and the findings.

const PROCESSES_IN_CONCLUSION = 3;
const FINDINGS_IN_CONCLUSION = 3;
const OPEN_FINDINGS = 3;

// A headline is "LEAK: 20 sockets, +3/h".
function findingTitle(finding, tag) {
  const [word, ...rest] = finding.headline.split(": ");
  const tone = finding.verdict === "leak" ? "leak" : "suspect";
  return [badge(tone, word), make(tag, rest.join(": ")), make("code", finding.location)];
}

function showConclusion() {
  const clean = !report.findingCount && !report.doubts.length;
  const tone = report.leaks ? "leak" : clean ? "bounded" : "suspect";
  const fate = (process) =>
    make(
      process.killed ? "p.leak.toned" : "p",
      make("b", process.title),
      [` ${process.fate}.`, process.forecast, process.memory].filter(Boolean).join(" "),
    );
  const link = (finding, index) =>
    Object.assign(make("a.lead", findingTitle(finding, "span")), { href: `#finding-${index + 1}` });
  const notable = report.processes
    .filter((process, index) => index === 0 || process.killed || process.forecast)
    .slice(0, PROCESSES_IN_CONCLUSION);
  const others = report.processCount - notable.length;
  const warnings = new Set(report.processes.flatMap((process) => process.warnings));
  fill(
    byId("conclusion"),
    make(`h1.toned.${tone}`, report.verdict),
    notable.map(fate),
    others > 0 && make("p.faint", `And ${counted(others, "more process", "more processes")}.`),
    report.findings.slice(0, FINDINGS_IN_CONCLUSION).map(link),
    report.filtered && make("p.warning", "Only the sites that pass the filters were considered."),
    [...report.doubts, ...warnings].slice(0, 10).map((text) => make("p.warning", text)),
  );
  document.title = `${report.processes[0].title}: ${report.verdict}`;
}

function meter([text, share]) {
  const level = make("div");
  level.style.width = `${100 * Math.min(share, 1)}%`;
  const tone = share > 0.9 ? "leak" : share > 0.7 ? "suspect" : "bounded";
  return [make("p", text), make(`div.meter.${tone}`, level)];
}

function sizes(title, rows) {
  const pair = ([name, size]) => make("p.pair", make("span", name), make("span", bytes(size)));
  const weighty = rows.filter((row) => row[1] > 0);
  return weighty.length > 0 && titled(title, weighty.map(pair));
}

// The Java heap is always drawn beside the native one. The other kinds take turns with that.
function processCharts(process) {
  const java = process.series.find((series) => series.kind === "object");
  const others = process.series.filter((series) => series !== java);
  const height = java ? 140 : 210;
  const holder = make("div");
  const leading = others.findIndex((series) => series.kind === leadingKind);
  const show = (index) => fill(holder, chart(others[index], PROCESS_LAYERS, height));
  return make(
    "div.column",
    java && chart(java, PROCESS_LAYERS, height),
    others.length > 0 && makeTabs(make("div.tabs"), others.map((series) => series.name), Math.max(leading, 0), show),
    process.series.length ? holder : make("p.faint", "Nothing was held at any observation."),
  );
}

function showProcess(process) {
  const resident = process.resident.reduce((sum, part) => sum + part[1], 0);
  fill(byId("observed"), process.observed);
  fill(
    byId("process-details"),
    processCharts(process),
    make(
      "div.column",
      process.limits.length > 0 && titled("Limits", process.limits.map(meter)),
      sizes(`Resident: ${bytes(resident)}`, process.resident),
      sizes("Retained by", process.roots),
      titled("Command", make("p", make("code", process.command))),
      report.processCount > 1 && [
        make("p", `It ${process.fate}. `, process.forecast),
        process.warnings.map((text) => make("p.warning", text)),
      ],
    ),
  );
}

// The sentence that says where, with the line picked out.
function advice({ place, location }) {
  const at = place.indexOf(location);
  if (at < 0) return place;
  return [place.slice(0, at), make("code.place", location), place.slice(at + location.length)];
}

function findingCard(finding, index) {
  const parts = finding.parts.map(([title, held, growth]) => ["", title, [held, growth].filter(Boolean).join(", ")]);
  const several = finding.stackCount > 1 && !finding.lastUse;
  const card = make(
    `details.card.finding.${finding.verdict === "leak" ? "leak" : "suspect"}`,
    make("summary", findingTitle(finding, "h3")),
    make(
      "div.halves",
      make(
        "div.column",
        make("p", advice(finding)),
        make("p", finding.evidence.join(" ")),
        finding.remedy && make("p", finding.remedy),
        finding.departure && make("p.warning", finding.departure),
        titled(several ? `The largest of ${count(finding.stackCount)} stacks` : "Stack", stackList(finding.stack)),
        listing("Oldest handles", finding.handles),
        report.processCount > 1 && listing(`In ${counted(finding.partCount, "process", "processes")}`, parts, "span"),
      ),
      make(
        "div.column",
        finding.history && chart(finding.history, SITE_LAYERS, 130, finding.partCount > 1 ? `${finding.parts[0][0]}:` : "Held:"),
        listing("Commonest", finding.labels),
      ),
    ),
  );
  return Object.assign(card, { id: `finding-${index + 1}`, open: index < OPEN_FINDINGS });
}

function showFindings() {
  const { bounded, undecided } = report.siteCounts;
  const omitted = report.findingCount - report.findings.length;
  byId("findings").append(
    ...report.findings.map(findingCard),
    make(
      "p.note",
      !report.findingCount && "There are none. ",
      omitted > 0 && `--format json lists ${counted(omitted, "lesser finding", "lesser findings")} too. `,
      `Of the sites, ${count(bounded)} are bounded and ${count(undecided)} undecided`,
      report.suppressed > 0 ? `; suppressions hid ${count(report.suppressed)} more.` : ".",
    ),
  );
}

byId("plain").remove();
byId("page").hidden = false;
showConclusion();
const processChoice = fill(byId("process"), report.processes.map((process) => new Option(process.title)));
processChoice.hidden = report.processes.length < 2;
processChoice.onchange = () => showProcess(report.processes[processChoice.selectedIndex]);
showProcess(report.processes[0]);
showFindings();
byId("flame").hidden = !report.flames.length;
if (report.flames.length) setUpFlame();
setUpTable();
fill(
  byId("footer"),
  report.processCount > report.processes.length &&
    `Charts and rows are of ${report.processes.length} of the ${count(report.processCount)} processes; findings and the flame graph cover all. `,
  `Made by tenure ${report.version}.`,
);
