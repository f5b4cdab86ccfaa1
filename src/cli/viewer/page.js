const columns = [...document.querySelectorAll("section")];
const openOnly = (wanted) => columns.forEach((column, at) => column.classList.toggle("open", wanted(at)));
document.getElementById("all").onclick = () => openOnly(() => true);
document.getElementById("ends").onclick = () => openOnly((at) => at === 0 || at === columns.length - 1);

document.querySelector("main").onclick = ({ target }) => {
  const heading = target.closest("section > button");
  if (heading) return heading.parentNode.classList.toggle("open");
  const wasLit = target.matches(".use, .definition");
  for (const lit of document.querySelectorAll(".use, .definition")) lit.className = "";
  if (wasLit || !target.matches("var, dfn")) return;
  // A value of the IR belongs to its function, an id to all of the SPIR-V, and a global to every step.
  const scope = target.matches("dfn") ? target.closest("main") : (target.closest(".spirv") ?? target.closest("code"));
  for (const token of scope.querySelectorAll(target.localName)) {
    if (token.textContent === target.textContent) token.className = "d" in token.dataset ? "definition" : "use";
  }
};
