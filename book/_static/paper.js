// What the pages need beyond their style: folds that open, figures at full size, and wide tables.
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const PHONE = matchMedia("(max-width: 700px)");
  // On a large screen a table may shrink this far before it scrolls.
  const LEAST_ZOOM = 0.8;

  function openFoldsAround(hash) {
    const target = document.getElementById(decodeURIComponent(hash.slice(1)));
    const closed = all("details:not([open])").filter((fold) => fold.contains(target));
    for (const fold of closed) fold.open = true;
    if (closed.length) target.scrollIntoView();
  }

  function openAtFullSize(image) {
    const close = make("button", { textContent: "Close" });
    const dialog = make("dialog", { className: "full-size", ariaLabel: "The figure at full size" });
    dialog.append(close, make("img", { src: image.src, alt: image.alt }));
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    document.body.append(dialog);
    dialog.showModal();
  }

  function makeEnlargeable(image) {
    const link = make("a", { href: image.src, className: "enlarge" });
    image.replaceWith(link);
    link.append(image, make("span", { textContent: "Tap to enlarge" }));
    link.addEventListener("click", (event) => {
      event.preventDefault();
      openAtFullSize(image);
    });
  }

  function watchWidth(frame) {
    const table = frame.querySelector("table");
    const cue = make("p", { className: "scroll-cue", textContent: "Scroll sideways for more →" });
    frame.before(cue);
    const overflows = () => frame.scrollWidth > frame.clientWidth + 1;
    const fit = () => {
      table.style.zoom = "";
      frame.classList.remove("scrolls");
      // In steps, since borders and type do not shrink in proportion.
      for (let zoom = 1; !PHONE.matches && overflows() && zoom > LEAST_ZOOM; ) {
        table.style.zoom = zoom = Math.max(zoom - 0.02, LEAST_ZOOM);
      }
      const scrolls = overflows();
      frame.classList.toggle("scrolls", scrolls);
      frame.style.setProperty("--visible", `${frame.clientWidth}px`);
      cue.hidden = !scrolls;
    };
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(frame);
  }

  // On a phone a claim's row is a card, whose parts need their columns' names.
  function labelCells(table) {
    const names = all("th", table).map((heading) => heading.textContent);
    for (const cell of all("td", table)) cell.dataset.column = names[cell.cellIndex];
  }

  // Sphinx cuts its excerpts from all of a page's text, whether a reader sees it or not.
  function searchOnlyProse() {
    const textOf = Search.htmlToText;
    Search.htmlToText = (html, anchor) => {
      const page = new DOMParser().parseFromString(html, "text/html");
      const noise = ".onlyprint, .bd-header-article, .bd-sidebar-secondary, .toctree-wrapper, footer";
      for (const node of all(`${noise}, .cell, pre, .rerun, .slider, div.math`, page)) node.remove();
      for (const formula of all(".math", page)) formula.replaceWith("…");
      return textOf(page.documentElement.outerHTML, anchor).replace(/\s+/g, " ");
    };
  }

  document.addEventListener("DOMContentLoaded", () => {
    all("article figure > img").forEach(makeEnlargeable);
    all("article .pst-scrollable-table-container").forEach(watchWidth);
    all("article .claims table").forEach(labelCells);
    if (typeof Search !== "undefined") searchOnlyProse();
    openFoldsAround(location.hash);
  });
  addEventListener("hashchange", () => openFoldsAround(location.hash));
})();
