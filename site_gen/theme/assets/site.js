// Enhancements only: every page reads without this file.
"use strict";

// A page opened from disk may not start the search's worker.
if (location.protocol === "file:") {
  document.querySelectorAll(".md-search, .md-header [for=__search]").forEach((part) => part.remove());
}

// The theme wraps a wide table in a box that scrolls, which a keyboard must be able to reach.
addEventListener("load", () => {
  document.querySelectorAll(".md-typeset__scrollwrap").forEach((box) => (box.tabIndex = 0));
});

// Unfolds the step or file that an address points to.
function unfoldTarget() {
  const fold = document.getElementById(location.hash.slice(1))?.querySelector(":scope > details");
  if (fold) fold.open = true;
}
addEventListener("hashchange", unfoldTarget);
unfoldTarget();

for (const button of document.querySelectorAll("[data-unfold]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const open = button.getAttribute("aria-pressed") !== "true";
    button.setAttribute("aria-pressed", open);
    button.closest("section").querySelectorAll("details").forEach((fold) => (fold.open = open));
  });
}

const filters = document.querySelector("form.filters");
if (filters) enhanceList(filters, document.querySelector("#attempts"));

// Filters and sorts all attempts, not only this page's, so it loads the other rows when first used.
function enhanceList(form, table) {
  const pageSize = Number(form.dataset.pageSize);
  const more = document.querySelector("#more");
  let loading, sort, shown;

  function load() {
    return (loading ??= new Promise((resolve) => {
      const script = Object.assign(document.createElement("script"), { src: "rows.js" });
      script.onload = () => {
        const holder = document.createElement("template");
        holder.innerHTML = window.attemptRows.join(""); // Escaped when the site was built.
        resolve([...holder.content.children]);
      };
      document.body.append(script);
    }));
  }

  function matches(row) {
    const text = row.textContent.toLowerCase();
    const words = form.elements.words.value.toLowerCase().split(/\s+/);
    const chosen = [...form.querySelectorAll("select")].filter((select) => select.value);
    return words.every((word) => text.includes(word)) && chosen.every((s) => row.dataset[s.name] === s.value);
  }

  function compare(first, second) {
    const [a, b] = [first, second].map((row) => row.cells[sort.column].dataset.sort ?? row.cells[sort.column].textContent.trim());
    if (a === "" || b === "") return (a === "") - (b === ""); // What is not reported is never the cheapest.
    return sort.sign * (isNaN(a - b) ? a.localeCompare(b) : a - b);
  }

  async function show(limit = pageSize) {
    const rows = await load();
    const found = rows.filter(matches);
    if (sort) found.sort(compare);
    shown = limit;
    table.tBodies[0].replaceChildren(...found.slice(0, shown));
    form.elements.count.value = `${found.length} of ${rows.length} attempts`;
    more.hidden = found.length <= shown;
    document.querySelector(".pager")?.remove();
  }

  [...table.tHead.rows[0].cells].forEach((heading, column, headings) => {
    const button = Object.assign(document.createElement("button"), { textContent: heading.textContent });
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      sort = { column, sign: sort?.column === column ? -sort.sign : 1 };
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sort.sign > 0 ? "ascending" : "descending");
      show();
    });
  });
  form.addEventListener("input", () => show());
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => show(shown + pageSize));
  form.hidden = false;
}
