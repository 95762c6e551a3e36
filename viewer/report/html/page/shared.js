// What the page's sections share. Strings only ever become text nodes, never markup.
"use strict";

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);

// make("p.note", "text", [more, children]). Children that are null, false or empty are left out.
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

const count = (number) => Math.round(number).toLocaleString("en-US");
const counted = (number, singular, plural) => `${count(number)} ${number === 1 ? singular : plural}`;
const amount = (number, sized) => (sized ? bytes(number) : count(number));

// Where there is little room, a name goes without its package, which every neighbour shares.
const brief = (name) => name.replace(/^([a-z]\w*\.){2,}(?=[A-Z])/, "");

function bytes(number) {
  const units = ["B", "KB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  for (; number >= 999.5 && unit < units.length - 1; unit++) number /= 1024;
  return `${number.toFixed(unit && number < 9.95 ? 1 : 0)} ${units[unit]}`;
}

function percent(share) {
  return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

// `at` is a pointer's event, or anything else with a clientX and a clientY.
function showTip(at, ...lines) {
  const tip = fill(byId("tip"), lines);
  tip.hidden = false;
  tip.style.left = "0";
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const below = at.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(Math.min(at.clientX + 14, room), 0)}px`;
  tip.style.top = `${at.clientY + (below ? 18 : -8 - tip.offsetHeight)}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}

// A row of buttons, one of which is pressed. `choose` gets its index.
function makeTabs(container, names, first, choose) {
  const press = (chosen) => {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    choose(chosen);
  };
  const buttons = names.map((name, index) =>
    Object.assign(make("button", name), { onclick: () => press(index) }),
  );
  fill(container, buttons);
  press(first);
  return container;
}

const badge = (verdict, word = verdict) => make(`span.badge.${verdict}`, word);
const titled = (title, ...children) => make("div", make("h4", title), children);

// Null if there are no rows. A row is a figure, a label and perhaps a remark.
function listing(title, rows, label = "code") {
  const row = ([figure, text, remark]) =>
    make("tr", make("td", figure), make("td", make(label, text), " ", make("span.faint", remark)));
  return rows.length ? titled(title, make("table.listing", rows.map(row))) : null;
}

const labelListing = (labels = []) => listing("Commonest", labels.map(({ live, label }) => [count(live), label]));
const folded = (title, ...children) => make("details", make("summary.faint", title), make("div.column", children));

function findingLink(index, ...children) {
  const link = make("a.lead", children);
  link.href = `#finding-${index + 1}`;
  link.addEventListener("click", () => (byId(`finding-${index + 1}`).open = true));
  return link;
}

function stackList(stack) {
  const items = stack.frames.map((index, depth) => {
    const [name, place, own] = report.frames[index];
    const item = make("li", make("span", name), make("span", place));
    item.classList.toggle("own", own);
    item.classList.toggle("blamed", depth === stack.blamed);
    item.classList.toggle("folded", stack.folded.includes(depth));
    return item;
  });
  const list = make(
    "ol.stack",
    stack.skipped > 0 && make("li", `(${counted(stack.skipped, "inner frame", "inner frames")} left out)`),
    items,
    (stack.cut || !items.length) && make("li", "(the rest is not in this report)"),
  );
  if (stack.folded.length) {
    const button = make("button", `show ${counted(stack.folded.length, "more frame", "more frames")}`);
    button.onclick = () => {
      list.classList.add("whole");
      list.tabIndex = -1;
      list.focus({ preventScroll: true });
      button.parentNode.remove();
    };
    list.append(make("li", button));
  }
  return list;
}
