// Forms, and the parts of a page that keep themselves current. All markup comes from the server, escaped there.

const REFRESH_MS = 5000;

async function fetched(address, options) {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(address, options);
    offline.hidden = response.status !== 403; // another console has the port now
    return response;
  } catch {
    offline.hidden = false;
    return null;
  }
}

export async function fetchedPage(address) {
  const response = await fetched(address);
  const text = response && response.status !== 403 && (await response.text().catch(() => null));
  return text ? new DOMParser().parseFromString(text, "text/html") : null;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A check's output needs more room than its form has.
function showOutput(text) {
  const section = document.getElementById("output");
  if (!section) return;
  section.querySelector("pre").textContent = text ?? "";
  section.hidden = !text;
  section.scrollIntoView({ block: "nearest" });
}

async function submit(form, button) {
  const refusal = form.querySelector(".refusal");
  const body = new URLSearchParams(new FormData(form, button));
  form.setAttribute("aria-busy", "true");
  const response = await fetched(form.action, { method: "POST", body });
  const { next, error } = response?.ok ? await response.json() : { error: { html: "The console didn't answer." } };
  form.removeAttribute("aria-busy");
  refusal.innerHTML = error?.html ?? "";
  refusal.hidden = !error;
  showOutput(error?.output);
  if (error) return;
  form.reset();
  if (next) location.assign(next);
  else if ("stay" in form.dataset) document.dispatchEvent(new Event("acted"));
  else location.reload();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (!form.hasAttribute("aria-busy")) submit(form, event.submitter);
});

document.addEventListener("keydown", (event) => {
  const buttons = event.target.matches("textarea") ? event.target.form.querySelectorAll("button") : [];
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && buttons.length) buttons[0].click();
});

async function keepCurrent(part) {
  for (;;) {
    await pause(REFRESH_MS);
    const isInUse = () => part.contains(document.activeElement) || !getSelection().isCollapsed;
    if (document.hidden || isInUse()) continue;
    const now = (await fetchedPage(location.href))?.getElementById(part.id);
    if (now && !isInUse() && now.innerHTML !== part.innerHTML) part.replaceChildren(...now.childNodes);
  }
}

const refreshed = document.getElementById("refreshed");
if (refreshed) keepCurrent(refreshed);
