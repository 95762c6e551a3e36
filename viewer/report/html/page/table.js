// The table of sites. Only a page of rows is in the document until more are asked for.

const PAGE_ROWS = 25;
const VERDICTS = ["bounded", "undecided", "suspect", "leak"];

function siteColumns() {
  const about = (site) => (site.estimated ? "~" : "");
  const figure = (title, key, show) => ({ title, key, show, sort: ".figure" });
  const scanned = (title, key) =>
    report.sites.some((site) => key in site) &&
    figure(title, key, (site) => key in site && bytes(site[key]));
  const tally = (title, key) => figure(title, key, (site) => site[key] >= 0 && count(site[key]));
  const remark = (site) =>
    site.inside ? `inside ${site.inside}` : (site.labels[0]?.[1] ?? site.acquirer);
  return [
    { title: "Verdict", key: "leak", show: (site) => badge(site.verdict) },
    { title: "Kind", show: (site) => site.kind },
    {
      title: "Site",
      sort: ".wide",
      show: (site) => [make("code", site.location), " ", make("span.faint", remark(site))],
    },
    report.processes.length > 1 && { title: "Process", show: (site) => report.processes[site.process].title },
    { title: "Trend", show: (site) => sparkline(site.trend) },
    figure("Live", "live", (site) => about(site) + count(site.live)),
    figure("Size", "bytes", (site) => (site.sized || site.bytes > 0) && about(site) + bytes(site.bytes)),
    figure("Rate", null, (site) => site.growth),
    scanned("Lost", "lost"),
    scanned("Retains", "retained"),
    figure("Peak", "peak", (site) => amount(site.peak, site.sized)),
    tally("Acquired", "allocations"),
    tally("Churn", "churn"),
  ].filter(Boolean);
}

function siteDetails(site) {
  return make(
    "div.halves",
    stackList(site.stack),
    make(
      "div.column",
      report.processCount > 1 && make("b", report.processes[site.process].title),
      make("p", site.evidence.join(" ")),
      site.path && titled("Path from a root", make("code", site.path)),
      listing("Commonest", site.labels),
      listing("Oldest handles", site.handles),
    ),
  );
}

function siteRow(site, columns) {
  const cells = columns.map((column) => make(`td${column.sort ?? ""}`, column.show(site)));
  const row = make(`tr.site.${site.verdict}`, cells);
  let opened = null;
  row.tabIndex = 0;
  row.onclick = () => {
    opened?.remove();
    opened = opened ? null : make(`tr.opened.${site.verdict}`, make("td", siteDetails(site)));
    row.ariaExpanded = Boolean(opened);
    if (!opened) return;
    opened.firstChild.colSpan = columns.length;
    row.after(opened);
  };
  row.onkeydown = (event) => event.key === "Enter" && row.click();
  return row;
}

function searchText(site) {
  site.text ??= [
    site.location,
    site.acquirer,
    report.processes[site.process].title,
    site.stack.frames.map((index) => report.frames[index].slice(0, 2)),
    [...site.labels, ...site.handles].map((row) => row[1]),
  ].flat(2).join("\n").toLowerCase();
  return site.text;
}

// The heap inside a statement is counted with it, so it comes last.
function siteWeight(site, key) {
  if (key === "leak") return site.inside ? -1 : Math.max(VERDICTS.indexOf(site.verdict), 1);
  return key === "peak" && !site.sized ? -1 / (site.peak + 1) : (site[key] ?? -1);
}

function setUpTable() {
  const table = byId("site-table");
  const [search, kind, more] = ["site-search", "kind", "more"].map(byId);
  const columns = siteColumns();
  const holding = Object.values(report.siteCounts).reduce((a, b) => a + b);
  const omitted = holding - report.sites.filter((site) => site.live > 0).length;
  let key = report.ranking === "live" ? "bytes" : report.ranking;

  function heading(column) {
    const cell = make(`th${column.sort ?? ""}`, column.key ? make("button", column.title) : column.title);
    if (column.key === key) cell.ariaSort = "descending";
    if (column.key)
      cell.onclick = () => {
        key = column.key;
        draw();
      };
    return cell;
  }

  function draw(shown = PAGE_ROWS) {
    const wanted = search.value.trim().toLowerCase();
    const sites = report.sites
      .filter((site) => !kind.value || site.kind === kind.value)
      .filter((site) => !wanted || searchText(site).includes(wanted))
      .sort((a, b) => siteWeight(b, key) - siteWeight(a, key));
    fill(table.tHead, make("tr", columns.map(heading)));
    fill(table.tBodies[0], sites.slice(0, shown).map((site) => siteRow(site, columns)));
    more.hidden = sites.length <= shown;
    more.onclick = () => draw(shown + 4 * PAGE_ROWS);
    fill(
      byId("site-note"),
      `Showing ${count(Math.min(shown, sites.length))} of ${counted(sites.length, "site", "sites")}.`,
      omitted > 0 && ` This file leaves out ${count(omitted)} lesser ones, which --format json lists.`,
    );
  }

  const kinds = [...new Set(report.sites.map((site) => site.kind))].sort();
  fill(kind, new Option("All kinds", ""), kinds.map((name) => new Option(name)));
  search.oninput = kind.onchange = () => draw();
  draw();
}
