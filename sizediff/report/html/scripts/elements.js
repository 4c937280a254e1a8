// Builds elements and formats figures. Strings only ever become text nodes, never markup.

const byId = (id) => document.getElementById(id);
const hasBaseline = document.body.classList.contains("paired");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

const grouped = new Intl.NumberFormat("en-US").format;
const signed = (number) => (number > 0 ? "+" : "") + grouped(number);
const amount = hasBaseline ? signed : grouped;
const direction = (number) => (number > 0 ? "up" : number < 0 ? "down" : "");
const plural = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function percentText({ old, delta }) {
  if (!old) return delta ? "new" : "";
  const text = ((100 * delta) / old).toFixed(2);
  return Number(text) ? `${delta > 0 ? "+" : ""}${text}%` : "0.00%";
}
