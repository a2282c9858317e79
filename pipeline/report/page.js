const PAGE = 50;
const [controls, browser, count, more] = ["controls", "browser", "count", "more"].map((id) => document.getElementById(id));
const articles = [...browser.children];
let limit = PAGE;

function refresh() {
  const { split, order, query } = Object.fromEntries(new FormData(controls));
  const key = (article) => (order === "line" ? +article.dataset.line : -article.dataset.disagreement);
  const matching = articles
    .filter((article) => article.dataset.split === split && article.textContent.includes(query.toLowerCase()))
    .sort((a, b) => key(a) - key(b));
  const shown = matching.slice(0, limit);
  for (const article of shown) article.hidden = false;
  browser.replaceChildren(...shown);
  count.textContent = `${shown.length} of ${matching.length}`;
  more.hidden = shown.length === matching.length;
}

controls.addEventListener("input", () => { limit = PAGE; refresh(); });
controls.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => { limit += PAGE; refresh(); });
refresh();
