// What opens over the page: the rubric's editor, the list of answers, and the keys.

import { button, counted, figure, h, key, numberBox, present, typedNumber } from "./dom.js";
import { ask } from "./server.js";

export const dialog = document.querySelector("dialog");

function show(title, ...content) {
  const close = button(".link", () => dialog.close(), "Close ", key("Esc"));
  const header = h("header", {}, h("h2", { id: "dialog-title" }, title), close);
  dialog.replaceChildren(header, ...present(content));
  dialog.showModal();
}

export function editRubric(task, desk) {
  const rows = new Map();
  const list = h("div");
  const note = h("p", { role: "alert" });
  const apply = button(".primary", submit);
  let isConfirmed = false;
  const reset = () => {
    isConfirmed = false;
    apply.textContent = "Save the rubric";
    note.textContent = "";
  };
  const add = (item) => {
    const points = numberBox({ value: item.points, "aria-label": "Points" });
    const text = h("textarea", { value: item.text, rows: 3, "aria-label": "What earns them" });
    const remove = () => {
      rows.delete(row);
      row.remove();
      reset();
    };
    const row = h("div.item", { oninput: reset }, points, text, button(".link", remove, "Remove"));
    rows.set(row, () => ({ id: item.id, points: typedNumber(points.value), text: text.value }));
    list.append(row);
    reset();
    return text;
  };

  async function submit() {
    try {
      const items = [...rows.values()].map((read) => read());
      const edit = { part: task.part, version: task.rubric.version, items };
      const { moved } = await ask("rubric", { ...edit, preview: true });
      if (moved && !isConfirmed) {
        isConfirmed = true;
        note.textContent = `This changes ${counted(moved, "score")} already given.`;
        apply.textContent = `Save, and change ${counted(moved, "score")}`;
        return;
      }
      const done = await ask("rubric", edit);
      dialog.close();
      desk.refresh(`The rubric was saved, and ${counted(done.moved, "score")} changed.`);
    } catch (error) {
      note.textContent = `Not saved. ${error.message}`;
      if (error.status === 409) desk.refresh("");
    }
  }

  for (const item of task.rubric.items) add(item);
  const advice =
    "Every marker gets the change, and so does every mark that used the item. " +
    "Negative points take points off.";
  show(
    `Rubric for ${task.title}`,
    h("p.small.faint", {}, advice),
    list,
    button("", () => add({ points: "", text: "" }).focus(), "Add an item"),
    note,
    apply,
  );
}

export function showList(title, rows, desk) {
  const lines = rows.map((row) => {
    const open = () => {
      dialog.close();
      desk.open(row);
    };
    const score = row.score === null ? "to mark" : row.score !== undefined && figure(row.score);
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, button(".link", open, row.label)),
      h("td.excerpt", {}, row.text),
      h("td.figure", {}, score, row.who && h("span.faint", {}, ` ${row.who}`)),
    );
  });
  const filter = h("input", { type: "search", autofocus: true });
  filter.oninput = () => {
    const wanted = filter.value.toLowerCase();
    for (const line of lines) line.hidden = !line.textContent.toLowerCase().includes(wanted);
  };
  show(title, h("label", {}, "Find ", filter), h("table.small", {}, h("tbody", {}, lines)));
}

const KEYS = [
  ["1 to 9", "Tick a rubric item"],
  ["A", "Tick all that earn points"],
  ["0", "None of the items"],
  ["=", "The same mark and comment as your last"],
  ["Enter", "Save and go on. In the comment box, Ctrl+Enter"],
  ["S", "Type a score"],
  ["C", "Write a comment. Esc leaves the box"],
  ["Q W E R T", "Reuse a comment"],
  ["Z", "Undo your last save"],
  ["← →", "Go back, or skip"],
  ["V", "Show the answer as it was typed"],
  ["F", "Flag the submission for a second look"],
  ["L", "List all answers"],
  ["?", "Show these keys"],
];

export function showKeys() {
  const row = ([name, job]) => h("tr", {}, h("th", { scope: "row" }, key(name)), h("td", {}, job));
  show("Keys", h("table", {}, h("tbody", {}, KEYS.map(row))));
}
