// A plot's strips lead to their steps.

function openStepsFromPlots() {
  byId("plots").addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link) return;
    event.preventDefault();
    const step = byId(link.getAttribute("href").slice(1));
    step.open = true;
    step.scrollIntoView({ block: "nearest" });
    step.querySelector("summary").focus({ preventScroll: true });
  });
}
