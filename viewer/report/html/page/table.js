// The table of sites. Only a page of rows is in the document until more are asked for.

const PAGE_ROWS = 25;
const RANKING_KEYS = { leak: "leak", live: "bytes", peak: "peak", allocations: "acquired", churn: "short_lived" };
const VERDICTS = ["bounded", "undecided", "growing", "suspect", "leak"];

function siteColumns() {
  const about = (site) => (site.estimated ? "~" : "");
  const figure = (title, key, show) => ({ title, key, show, style: ".figure" });
  const scanned = (title, key) =>
    report.sites.some((site) => key in site) &&
    figure(title, key, (site) => key in site && bytes(site[key]));
  const tally = (title, key) => figure(title, key, (site) => site[key] >= 0 && count(site[key]));
  const remark = (site) =>
    site.inside ? `inside ${site.inside}` : (site.labels?.[0]?.label ?? site.acquirer);
  return [
    { title: "Verdict", key: "leak", show: (site) => badge(site.verdict) },
    { title: "Kind", style: ".lesser", show: (site) => site.kind },
    {
      title: "Site",
      style: ".wide",
      show: (site) => [make("code", brief(site.location)), " ", make("span.faint", remark(site))],
    },
    report.processes.length > 1 && { title: "Process", style: ".lesser", show: (site) => report.processes[site.process].title },
    { title: "Trend", style: ".lesser", show: (site) => sparkline(site.trend) },
    figure("Live", "live", (site) => about(site) + count(site.live)),
    figure("Size", "bytes", (site) => (site.sized || site.bytes > 0) && about(site) + bytes(site.bytes)),
    figure("Rate", "rate", (site) => site.growth),
    scanned("Lost", "lost_bytes"),
    scanned("Retains", "retained_bytes"),
    figure("Peak", "peak", (site) => amount(site.peak, site.sized)),
    tally("Acquired", "acquired"),
    tally("Churn", "short_lived"),
  ].filter(Boolean);
}

function siteDetails(site) {
  return make(
    "div.halves",
    stackList(site.stack),
    make(
      "div.column",
      report.process_count > 1 && make("b", report.processes[site.process].title),
      "finding" in site && findingLink(site.finding, findingTitle(report.findings[site.finding], "span")),
      make("p", site.evidence),
      site.path && titled("Path from a root", make("code", site.path)),
      labelListing(site.labels),
      listing("Oldest handles", site.handles),
    ),
  );
}

function siteRow(site, columns) {
  const cells = columns.map((column) => make(`td${column.style ?? ""}`, column.show(site)));
  const row = make(`tr.site.${site.verdict}`, cells);
  row.tabIndex = 0;
  row.ariaExpanded = false;
  const toggle = () => {
    row.opened?.remove();
    row.opened = row.opened ? null : make(`tr.opened.${site.verdict}`, make("td", siteDetails(site)));
    row.ariaExpanded = Boolean(row.opened);
    if (!row.opened) return;
    row.opened.firstChild.colSpan = columns.length;
    row.after(row.opened);
  };
  row.onclick = () => {
    const selection = getSelection();
    if (selection.isCollapsed || !row.contains(selection.anchorNode)) toggle();
  };
  row.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    toggle();
  };
  return row;
}

// A row is also found by its finding's line, which may be where its handles were last used.
function searchText(site) {
  const finding = report.findings[site.finding];
  site.text ??= [
    site.location,
    site.acquirer,
    finding?.place,
    report.processes[site.process].title,
    site.stack.frames.map((index) => `${report.frames[index][0]} (${report.frames[index][1]})`),
    site.labels?.map(({ label }) => label),
    site.handles.map((row) => row[1]),
  ].flat().join("\n").toLowerCase();
  return site.text;
}

// Null for a row with no such figure, which comes last in either direction. So does the heap inside
// a statement, which is counted with it. Bytes rank above numbers of handles.
function siteWeight(site, key) {
  if (key === "leak") return site.inside ? null : Math.max(VERDICTS.indexOf(site.verdict), 1);
  const figure = site[key] ?? null;
  if (key === "rate" && !site.growth) return null;
  if (key === "bytes" && !site.sized && !figure) return null;
  return (key === "peak" || key === "rate") && !site.sized ? -1 / (figure + 1) : figure;
}

function compareSites({ key, descending }) {
  return (a, b) => {
    const [left, right] = [siteWeight(a, key), siteWeight(b, key)];
    if (left === null || right === null) return (left === null) - (right === null);
    return descending ? right - left : left - right;
  };
}

function setUpTable() {
  const table = byId("site-table");
  const [search, kind, more] = ["site-search", "kind", "more"].map(byId);
  const columns = siteColumns();
  const holding = Object.values(report.site_counts).reduce((a, b) => a + b);
  const omitted = holding - report.sites.filter((site) => site.live > 0).length;
  const order = { key: RANKING_KEYS[report.ranking], descending: true };
  const headings = columns.map(heading);
  const rows = new Map(); // By site, so that a row stays open when it is sorted or filtered.
  let sites, shown;

  function heading({ title, key, style }) {
    const cell = make(`th${style ?? ""}`, key ? make("button", title) : title);
    if (key)
      cell.onclick = () => {
        Object.assign(order, { key, descending: key !== order.key || !order.descending });
        draw();
      };
    return cell;
  }

  // Returns the first row that it added.
  function extend(by) {
    const added = sites.slice(shown, shown + by).map((site) => {
      if (!rows.has(site)) rows.set(site, siteRow(site, columns));
      return rows.get(site);
    });
    for (const row of added) table.tBodies[0].append(row, ...(row.opened ? [row.opened] : []));
    shown += added.length;
    more.hidden = shown === sites.length;
    fill(
      byId("site-note"),
      `Showing ${count(shown)} of ${counted(sites.length, "site", "sites")}.`,
      omitted > 0 && ` This file leaves out ${count(omitted)} lesser ones, which --format json lists.`,
    );
    return added[0];
  }

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    sites = report.sites
      .filter((site) => !kind.value || site.kind === kind.value)
      .filter((site) => !wanted || searchText(site).includes(wanted))
      .sort(compareSites(order));
    const direction = order.descending ? "descending" : "ascending";
    headings.forEach((cell, index) => (cell.ariaSort = columns[index].key === order.key ? direction : null));
    fill(table.tBodies[0]);
    shown = 0;
    extend(PAGE_ROWS);
  }

  fill(table.tHead, make("tr", headings));
  more.onclick = () => extend(4 * PAGE_ROWS).focus({ preventScroll: true });
  const kinds = [...new Set(report.sites.map((site) => site.kind))].sort();
  fill(kind, new Option("All kinds", ""), kinds.map((name) => new Option(name)));
  search.oninput = kind.onchange = draw;
  draw();
}
