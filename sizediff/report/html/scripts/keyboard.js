// A long list is one tab stop, and the arrow keys move within it.

const ARROW_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// `members` gives the list as it is now. Whoever fills it makes the first one the tab stop.
function rove(container, members) {
  container.addEventListener("focusin", ({ target }) => {
    const all = members();
    if (all.includes(target)) makeTabStop(all, target);
  });
  container.addEventListener("keydown", (event) => {
    const all = members();
    const at = all.indexOf(event.target);
    const next = { Home: 0, End: -1 }[event.key] ?? (at + ARROW_STEPS[event.key]) % all.length;
    if (at < 0 || Number.isNaN(next) || event.altKey || event.metaKey) return; // Alt+Left is Back
    event.preventDefault();
    all.at(next).focus();
  });
}

function makeTabStop(members, chosen = members[0]) {
  for (const member of members) member.tabIndex = member === chosen ? 0 : -1;
}

function roveOverLists() {
  for (const list of document.querySelectorAll("[data-rove]")) {
    const members = [...list.querySelectorAll(list.dataset.rove)];
    makeTabStop(members);
    rove(list, () => members);
  }
}

// Following the link itself would add a step to the history, which is the zoom's.
function skipWithoutHistory() {
  for (const link of document.querySelectorAll("#skip a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const target = byId(link.hash.slice(1));
      target.scrollIntoView();
      target.focus({ preventScroll: true });
    });
  }
}
