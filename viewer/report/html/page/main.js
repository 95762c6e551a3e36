// The conclusion, the process in view and the findings.

const PROCESSES_IN_CONCLUSION = 3;
const FINDINGS_IN_CONCLUSION = 3;
const WARNINGS_IN_CONCLUSION = 2;
const OPEN_FINDINGS = 3;
const LONG_COMMAND = 120;

const warning = (text) => make("p.warning", text);

// A headline is "LEAK: 20 sockets, +3/h".
function findingTitle(finding, tag) {
  const [word, ...rest] = finding.headline.split(": ");
  return [badge(finding.verdict, word), make(tag, rest.join(": ")), make("code", finding.location)];
}

function warningList() {
  const warnings = report.warnings.map(warning);
  const rest = warnings.splice(WARNINGS_IN_CONCLUSION);
  const omitted = report.warning_count - report.warnings.length;
  const title = counted(rest.length + omitted, "more warning", "more warnings");
  const note = omitted > 0 && make("p.faint", `--format json lists the other ${count(omitted)}.`);
  return [warnings, rest.length > 0 && folded(title, rest, note)];
}

function showConclusion() {
  const clean = !report.finding_count && !report.doubts.length;
  const tone = report.leaks ? "leak" : clean ? "bounded" : "suspect";
  const fate = (process) =>
    make(
      process.killed ? "p.leak.toned" : "p",
      make("b", process.title),
      [` ${process.fate}.`, process.forecast, process.memory?.explanation].filter(Boolean).join(" "),
    );
  const link = (finding, index) =>
    findingLink(
      index,
      findingTitle(finding, "span"),
      finding.release_with && make("span.faint", "release with ", make("code", finding.release_with)),
    );
  const notable = report.processes
    .filter((process, index) => index === 0 || process.killed || process.forecast)
    .slice(0, PROCESSES_IN_CONCLUSION);
  const others = report.process_count - notable.length;
  fill(
    byId("conclusion"),
    make(`h1.toned.${tone}`, report.verdict),
    notable.map(fate),
    others > 0 && make("p.faint", `And ${counted(others, "more process", "more processes")}.`),
    report.finding_count > 1 && report.findings.slice(0, FINDINGS_IN_CONCLUSION).map(link),
    report.filtered && warning("Only the sites that pass the filters were considered."),
    report.doubts.map(warning),
    warningList(),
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

// A runtime's heap is always drawn beside the native one. The other kinds take turns with that.
function processCharts(process) {
  const objects = process.series.find((series) => series.collected);
  const others = process.series.filter((series) => series !== objects);
  const height = objects ? 140 : 210;
  const holder = make("div");
  const leading = others.findIndex((series) => series.kind === process.leading_kind);
  const show = (index) => fill(holder, chart(others[index], PROCESS_LAYERS, height));
  return make(
    "div.column",
    objects && chart(objects, PROCESS_LAYERS, height),
    others.length > 0 && makeTabs(make("div.tabs"), others.map((series) => series.name), Math.max(leading, 0), show),
    process.series.length ? holder : make("p.faint", "Nothing was held at any observation."),
  );
}

function showProcess(process) {
  const { rss, explanation, ...parts } = process.memory ?? {};
  const command = make("p", make("code", process.command));
  const { warnings } = process;
  fill(byId("observed"), process.observed);
  fill(
    byId("process-details"),
    processCharts(process),
    make(
      "div.column",
      process.limits.length > 0 && titled("Limits", process.limits.map(meter)),
      rss > 0 && sizes(`Resident: ${bytes(rss)}`, Object.entries(parts)),
      sizes("Retained by", process.roots.map((root) => [root.root, root.retained_bytes])),
      (process.command.length > LONG_COMMAND ? folded : titled)("Command", command),
      report.process_count > 1 && [
        make("p", `It ${process.fate}. `, process.forecast),
        warnings.length > 0 && folded(counted(warnings.length, "warning", "warnings"), warnings.map(warning)),
      ],
    ),
  );
}

// The marks come first, since a narrow menu cuts the end off.
function processOption(process) {
  const marks = [process.verdict, process.killed && "killed"].filter(Boolean).join(", ");
  return new Option(marks ? `[${marks}] ${process.title}` : process.title);
}

// The sentence that says where, with the line picked out.
function advice({ place, location }) {
  const at = place.indexOf(location);
  if (at < 0) return place;
  return [place.slice(0, at), make("code.place", location), place.slice(at + location.length)];
}

function findingCard(finding, index) {
  const parts = finding.parts.map(([title, held, growth]) => ["", title, [held, growth].filter(Boolean).join(", ")]);
  const several = finding.stack_count > 1 && !finding.stack_is_last_use;
  const card = make(
    `details.card.finding.${finding.verdict}`,
    make("summary", findingTitle(finding, "h3")),
    make(
      "div.halves",
      make(
        "div.column",
        make("p", advice(finding)),
        make("p", finding.evidence.join(" ")),
        finding.remedy && make("p", finding.remedy),
        finding.departure && warning(finding.departure),
        listing(`It has ${count(finding.piece_count)} parts`, finding.pieces),
        titled(several ? `The largest of ${count(finding.stack_count)} stacks` : "Stack", stackList(finding.stack)),
        listing("Oldest handles", finding.handles),
        report.process_count > 1 && listing(`In ${counted(finding.part_count, "process", "processes")}`, parts, "span"),
      ),
      make(
        "div.column",
        finding.history && chart(finding.history, SITE_LAYERS, 130, finding.part_count > 1 ? `${finding.parts[0][0]}:` : "Held:"),
        labelListing(finding.labels),
      ),
    ),
  );
  return Object.assign(card, { id: `finding-${index + 1}`, open: index < OPEN_FINDINGS });
}

function showFindings() {
  const { bounded, undecided } = report.site_counts;
  const omitted = report.finding_count - report.findings.length;
  byId("findings").append(
    ...report.findings.map(findingCard),
    make(
      "div.column",
      report.growing.length > 0 && titled("Also growing", report.growing.map((line) => make("p", line))),
      report.notes.map((note) => make("p.faint", `Note: ${note}`)),
    ),
    make(
      "p.note",
      !report.finding_count && "There are none. ",
      omitted > 0 && `--format json lists ${counted(omitted, "lesser finding", "lesser findings")} too. `,
      `Of the sites, ${count(bounded)} are bounded and ${count(undecided)} undecided`,
      report.suppressed_sites > 0 ? `; suppressions hid ${count(report.suppressed_sites)} more.` : ".",
    ),
  );
}

byId("plain").remove();
byId("page").hidden = false;
showConclusion();
const processChoice = fill(byId("process"), report.processes.map(processOption));
processChoice.hidden = report.processes.length < 2;
processChoice.onchange = () => showProcess(report.processes[processChoice.selectedIndex]);
showProcess(report.processes[0]);
showFindings();
byId("flame").hidden = !report.flames.length;
if (report.flames.length) setUpFlame();
setUpTable();
fill(
  byId("footer"),
  report.process_count > report.processes.length &&
    `Charts and rows are of ${report.processes.length} of the ${count(report.process_count)} processes; findings and the flame graph cover all. `,
  `Made by tenure ${report.version}.`,
);
