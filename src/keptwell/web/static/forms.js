// Comforts for the forms, all of which also work without this file.

const rows = () => [...document.querySelectorAll("[data-row]")];
const ticks = () => [...document.querySelectorAll('input[form="bulk"]')];
const address = new URL(location);
const announced = address.searchParams.has("done");
address.searchParams.delete("done");
history.replaceState(null, "", address);

function countSelection() {
  const all = document.querySelector("[data-select-all]");
  if (!all) return;
  const caption = document.querySelector("[data-caption]");
  const ticked = ticks().filter((tick) => tick.checked).length;
  all.checked = ticked === ticks().length;
  all.indeterminate = ticked > 0 && !all.checked;
  caption.textContent = ticked ? `${ticked} selected` : caption.dataset.caption;
}

// An action loads the page afresh. Come back to the same height, and for a keyboard to the same row.
function rememberPlace() {
  const row = document.querySelector(":focus-visible")?.closest("[data-row]");
  sessionStorage.place = JSON.stringify({ path: location.pathname, top: scrollY, row: rows().indexOf(row) });
}

function returnToPlace() {
  const place = JSON.parse(sessionStorage.place ?? "{}");
  if (!announced || place.path !== location.pathname) return;
  scrollTo(0, place.top);
  rows()[Math.min(place.row, rows().length - 1)]?.querySelector("a")?.focus({ preventScroll: true });
}

// An arrow key changes a filter at once, which loads the page afresh. The next press must still reach it.
function returnToChoice() {
  document.querySelector(`[data-submits][name="${sessionStorage.choice}"]`)?.focus();
  sessionStorage.removeItem("choice");
}

let byKeyboard = false;
addEventListener("keydown", () => (byKeyboard = true));
addEventListener("pointerdown", () => (byKeyboard = false));

let sent = false;
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sent) event.preventDefault(); // a second click would replace the first one's undo with "Nothing was changed"
  sent = true;
  rememberPlace();
});

addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) {
    if (byKeyboard) sessionStorage.choice = target.name;
    target.form.requestSubmit();
  }
  if (target.matches("[data-select-all]")) for (const tick of ticks()) tick.checked = target.checked;
  countSelection();
});

addEventListener("click", (event) => {
  event.target.closest("[data-dismiss]")?.closest(".toast").remove();
  // Between the halves of a double click the page may load afresh, with the next row's button under the pointer.
  if (event.detail > 1 && event.target.closest('form[method="post"] button')) event.preventDefault();
});

addEventListener("pageshow", () => {
  sent = false;
  countSelection();
});

returnToPlace();
returnToChoice();
