// Choosing a record, unfolding a subagent, and following a session that runs.

import { fetchedPage, pause } from "./console.js";

const [LIVE_MS, IDLE_MS] = [700, 4000];
const rows = document.getElementById("rows");
const inspector = document.getElementById("inspector");
let chosen = null;
let updating = Promise.resolve(true);

function mark(link) {
  chosen?.removeAttribute("aria-current");
  chosen?.setAttribute("tabindex", "-1");
  link.setAttribute("aria-current", "true");
  link.setAttribute("tabindex", "0");
  chosen = link;
}

async function choose(link) {
  mark(link);
  link.focus();
  const list = link.closest("ol");
  if (list === rows) history.replaceState(null, "", link.href);
  const page = await fetchedPage(`${list.dataset.session}/records/${link.dataset.record}`);
  if (!page || chosen !== link) return;
  inspector.replaceChildren(...(page.querySelector("main") ?? page.body).childNodes);
  inspector.scrollTop = 0;
}

function move(key) {
  const hidden = rows.classList.contains("everything") ? "" : ":not(.minor)";
  const links = [...rows.querySelectorAll(`li${hidden} > a, [aria-current]`)].filter(
    (link) => !link.closest("details:not([open])"),
  );
  const place = links.indexOf(chosen);
  const next = { ArrowUp: place - 1, k: place - 1, ArrowDown: place + 1, j: place + 1, Home: 0, End: links.length - 1 };
  if (links[next[key]]) choose(links[next[key]]);
  return key in next;
}

function replace(id, page) {
  const [old, now] = [document, page].map((one) => one.getElementById(id));
  if (old.dataset.state !== now.dataset.state) old.replaceWith(now); // or what is typed or selected there would go
}

async function addNews(list) {
  const page = await fetchedPage(`${list.dataset.session}/news?from=${list.children.length}`);
  const news = page && page.getElementById("rows");
  if (!news) return false;
  list.dataset.live = page.getElementById("standing").dataset.live;
  list.append(...news.children);
  if (list === rows) ["standing", "asks"].forEach((id) => replace(id, page));
  return true;
}

// One after another, or two answers would add the same rows.
function update(lists) {
  const addAll = async () => {
    const [isAtEnd, before] = [rows.scrollHeight - rows.scrollTop - rows.clientHeight < 60, rows.children.length];
    const answered = await Promise.all(lists().map(addNews));
    if (isAtEnd && rows.children.length > before) rows.scrollTop = rows.scrollHeight;
    return answered[0];
  };
  return (updating = updating.then(addAll));
}

const liveLists = () => [rows, ...rows.querySelectorAll("details[open] > ol[data-live='1']")];

rows.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  choose(link);
});

rows.addEventListener(
  "toggle",
  ({ target }) => {
    const list = target.querySelector("ol");
    list.dataset.session = target.dataset.child;
    if (target.open) update(() => [list]);
  },
  true,
);

document.addEventListener("keydown", (event) => {
  const isElsewhere = event.target.closest("input, textarea, button, #inspector");
  if (!isElsewhere && !event.ctrlKey && !event.metaKey && !event.altKey && move(event.key)) event.preventDefault();
});

document.getElementById("everything").addEventListener("change", ({ target }) => {
  rows.classList.toggle("everything", target.checked);
});

document.addEventListener("acted", () => {
  rows.scrollTop = rows.scrollHeight;
  update(liveLists);
});

const first = rows.children[inspector.firstElementChild?.dataset.record]?.firstElementChild;
if (first) {
  mark(first);
  if (first.parentElement.classList.contains("minor") && location.search) document.getElementById("everything").click();
  rows.scrollTop = location.search ? first.parentElement.offsetTop - rows.offsetTop - rows.clientHeight / 2 : rows.scrollHeight;
}
rows.dataset.live = document.getElementById("standing").dataset.live;

for (let waited = 0, isAnswered = true; isAnswered !== false; waited += LIVE_MS) {
  await pause(LIVE_MS);
  if (!document.hidden && (rows.dataset.live === "1" || waited >= IDLE_MS)) {
    [isAnswered, waited] = [await update(liveLists), 0];
  }
}
