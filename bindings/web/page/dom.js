// Short forms of what the page does with the document.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Calls `act` with an attribute's value, on a click within any element that has it.
 * @param {string} attribute
 * @param {(value: string, event: MouseEvent) => void} act
 */
export function onClick(attribute, act) {
  addEventListener("click", (event) => {
    const element = event.target instanceof Element && event.target.closest(`[${attribute}]`);
    if (element) act(element.getAttribute(attribute) ?? "", event);
  });
}

/** @param {string} base64 */
export function decode(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at += 1) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes]);
}

/** @param {File} file */
export function download(file) {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(file),
    download: file.name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
