"use strict";
(async () => {
  // Only this many rows are in the document, however long the programs are.
  const PAGE_ROWS = 100;
  const byId = (id) => document.getElementById(id);
  const unpack = (base64) => {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(text).json();
  };
  const stored = JSON.parse(byId("programs").textContent);
  const programs = typeof stored === "string" ? await unpack(stored) : stored;
  let matches = [];
  let first = 0;

  const show = (start) => {
    if (start < 0 || (start > 0 && start >= matches.length)) return;
    first = start;
    const page = matches.slice(first, first + PAGE_ROWS);
    const end = first + page.length;
    byId("rows").replaceChildren();
    for (const [program, slot] of page) {
      const row = byId("rows").insertRow();
      for (const text of [program.title, slot, ...program.rows[slot]]) {
        row.insertCell().textContent = text;
      }
    }
    byId("position").textContent = end ? `${first + 1}–${end} of ${matches.length}` : "No match";
    // A button that is really disabled would drop the keyboard's focus.
    byId("previous").setAttribute("aria-disabled", first === 0);
    byId("next").setAttribute("aria-disabled", end === matches.length);
    byId("listing").scrollTop = 0;
  };

  const search = () => {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const engine = byId("engine").value;
    matches = [];
    for (const program of engine ? [programs[engine]] : programs) {
      program.rows.forEach((row, slot) => {
        const text = words.length ? row.join(" ").toLowerCase() : "";
        if (words.every((word) => text.includes(word))) matches.push([program, slot]);
      });
    }
    show(0);
  };

  programs.forEach((program, index) => byId("engine").add(new Option(program.title, index)));
  byId("engine").addEventListener("change", search);
  byId("search").addEventListener("input", search);
  byId("previous").addEventListener("click", () => show(first - PAGE_ROWS));
  byId("next").addEventListener("click", () => show(first + PAGE_ROWS));
  search();
})();
