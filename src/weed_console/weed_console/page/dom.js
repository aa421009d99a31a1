// Builds elements. Text is always set as text, so nothing that a user has typed can become markup.

const CONFIRM_MS = 4000;
const TOAST_MS = 5000;
let toastTimer;

export const byId = id => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function toast(message, isBad) {
  clearTimeout(toastTimer);
  Object.assign(byId("toast"), {textContent: message, className: isBad ? "bad" : "", hidden: !message});
  toastTimer = setTimeout(() => byId("toast").hidden = true, TOAST_MS);
}

// A button with `data-confirm` needs a second tap. A dialog would cover the stop button.
export function onTap(button, action, needsConfirming = () => true) {
  const label = button.textContent;
  let timer;
  const relax = () => {
    clearTimeout(timer);
    button.classList.remove("asking");
    button.textContent = label;
  };
  button.addEventListener("click", () => {
    if (button.classList.contains("asking")) {
      relax();
    } else if (button.dataset.confirm && needsConfirming()) {
      button.classList.add("asking");
      button.textContent = button.dataset.confirm;
      timer = setTimeout(relax, CONFIRM_MS);
      return;
    }
    action();
  });
  return button;
}

// Keeps the choice, if it is still there.
export function setOptions(select, options, wanted = select.value) {
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value, false, value === wanted)));
}

// People type a decimal comma too.
export const decimal = text => text.trim().replace(",", ".") || "0";
