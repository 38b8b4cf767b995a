// Choosing a record, unfolding a subagent, and following a session that runs.

import { fetchedPage, pause } from "./console.js";

const [LIVE_MS, IDLE_MS, READING_MS] = [700, 4000, 1000];
const title = document.title;
const rows = document.getElementById("rows");
const inspector = document.getElementById("inspector");
let chosen = null;
let isFollowing = !location.search; // the inspector shows the latest record until one is chosen
let updating = Promise.resolve();

const rowsOf = (list) => [...list.children].flatMap((block) => [...block.children]);

function mark(link) {
  chosen?.removeAttribute("aria-current");
  chosen?.setAttribute("tabindex", "-1");
  link.setAttribute("aria-current", "true");
  link.setAttribute("tabindex", "0");
  chosen = link;
}

async function inspect(link) {
  const isNew = link !== chosen;
  mark(link);
  const page = await fetchedPage(`${link.closest(".rows").dataset.session}/records/${link.dataset.record}`);
  if (!page || chosen !== link) return;
  inspector.replaceChildren(...(page.querySelector("main") ?? page.body).childNodes);
  if (isNew) inspector.scrollTop = 0;
}

function choose(link) {
  isFollowing = false;
  link.focus();
  if (link.closest(".rows") === rows) history.replaceState(null, "", link.href);
  inspect(link);
}

// A click that was meant for the last question must not allow the next.
function armQuestions() {
  const buttons = document.querySelectorAll(".question button:disabled");
  setTimeout(() => buttons.forEach((button) => (button.disabled = false)), READING_MS);
  document.title = (document.getElementById("standing").dataset.asks === "0" ? "" : "(?) ") + title;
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
  if (old.dataset.state === now.dataset.state) return; // or what is typed or selected there would go
  if (old.querySelector(":focus")) document.querySelector("#send textarea")?.focus();
  old.replaceWith(now);
  armQuestions();
}

async function addNews(list) {
  const page = await fetchedPage(`${list.dataset.session}/news?from=${rowsOf(list).length}`);
  const news = page?.getElementById("rows");
  if (!news) return;
  list.dataset.live = page.getElementById("standing").dataset.live;
  for (const block of [...news.children]) {
    if (block.dataset.block === list.lastElementChild?.dataset.block) list.lastElementChild.append(...block.children);
    else list.append(block);
  }
  if (list === rows) ["standing", "asks"].forEach((id) => replace(id, page));
}

// One after another, or two answers would add the same rows.
function update(lists) {
  const addAll = async () => {
    const [isAtEnd, before] = [rows.scrollHeight - rows.scrollTop - rows.clientHeight < 60, rowsOf(rows).length];
    await Promise.all(lists().map(addNews));
    if (rowsOf(rows).length === before) return;
    if (isAtEnd) rows.scrollTop = rows.scrollHeight;
    const latest = isFollowing && rowsOf(rows).findLast((row) => !row.classList.contains("minor"));
    if (latest) inspect(latest.firstElementChild);
    else if (chosen && inspector.querySelector("[data-open]")) inspect(chosen);
  };
  return (updating = updating.then(addAll));
}

const liveLists = () => [rows, ...rows.querySelectorAll("details[open] > .rows[data-live='1']")];

rows.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  choose(link);
});

rows.addEventListener(
  "toggle",
  ({ target }) => {
    const list = target.querySelector(".rows");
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

const first = rowsOf(rows)[inspector.firstElementChild?.dataset.record]?.firstElementChild;
if (first) {
  mark(first);
  if (first.parentElement.classList.contains("minor") && location.search) document.getElementById("everything").click();
  if (location.search) first.scrollIntoView({ block: "center" });
  else rows.scrollTop = rows.scrollHeight;
}
armQuestions();
rows.dataset.live = document.getElementById("standing").dataset.live;

for (let waited = 0; ; waited += LIVE_MS) {
  await pause(LIVE_MS);
  if (!document.hidden && (rows.dataset.live === "1" || waited >= IDLE_MS)) {
    await update(liveLists);
    waited = 0;
  }
}
