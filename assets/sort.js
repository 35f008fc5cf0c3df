// Sorts a table by the column whose heading is clicked. Cells without a value go last.

const words = new Intl.Collator(undefined, { numeric: true });

/**
 * @param {HTMLTableCellElement} a
 * @param {HTMLTableCellElement} b
 * @param {number} way 1 or -1
 * @returns {number}
 */
function compare(a, b, way) {
  const [first, second] = [a.dataset.value, b.dataset.value];
  if (first === undefined || second === undefined) {
    return way * words.compare(a.textContent, b.textContent);
  }
  return Number(!first) - Number(!second) || way * (Number(first) - Number(second));
}

for (const table of document.querySelectorAll("table")) {
  const headings = [...table.rows[0].cells];
  const body = table.tBodies[0];
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const way = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", way > 0 ? "ascending" : "descending");
      body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column], way)));
    });
  });
}
