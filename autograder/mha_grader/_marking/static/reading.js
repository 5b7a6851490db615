// The left of the screen: why a person is asked, the student's work, and what to judge it by.

import { button, fold, h, key, present } from "./dom.js";
import { address, ask } from "./server.js";

const picture = (src) => h("img", { src, alt: "A picture from the student's notebook" });
const outside = (href, text) => h("a", { href, target: "_blank", rel: "noopener" }, text);

export function reading(task, desk) {
  return h(
    "section.reading",
    { "aria-labelledby": "label" },
    heading(task, desk),
    task.reasonsHtml.length > 0 &&
      h(
        "div.notice.reasons",
        {},
        h("h3", {}, "Why this needs a person"),
        task.reasonsHtml.map((html) => h("p.typed", { html })),
      ),
    task.part ? part(task) : differences(task),
    repairs(task),
    evidence(task),
    history(task.history),
  );
}

function heading(task, desk) {
  const formgrader = `../../formgrader/submissions/${task.submission}`;
  const flag = () => desk.act(task.flagged ? "unflag" : "flag");
  return h(
    "header",
    {},
    h("h2", { id: "label", tabIndex: -1 }, task.title, " ", h("bdi.faint", {}, task.label)),
    task.submission &&
      h(
        "p.small.links",
        {},
        task.part && button(".link", () => desk.open({ key: task.key, part: "" }), "All its parts"),
        outside(`${address}/feedback/${task.key}`, "Feedback page"),
        outside(formgrader, "Formgrader"),
        button(".link.flag", flag, task.flagged ? "Lower the flag " : "Flag ", key("F")),
      ),
  );
}

function part(task) {
  const question = task.promptHtml && fold("The question", h("div.prose", { html: task.promptHtml }));
  const model = task.modelHtml ? h("div.prose", { html: task.modelHtml }) : h("pre", {}, task.model);
  const whose = task.numbersHtml ? ", for the master's numbers" : "";
  return [
    answer(task),
    task.numbersHtml &&
      h("div.card", {}, h("h3", {}, "Their numbers"), h("div.prose", { html: task.numbersHtml })),
    task.checkHtml &&
      h("div.card", {}, h("h3", {}, "What the check found"), h("div", { html: task.checkHtml })),
    task.model && h("div.card.model", {}, h("h3", {}, `Model answer${whose}`), model),
    question,
  ];
}

function answer(task) {
  const card = h("div.card.answer", { id: "answer" });
  if (!task.typed.trim()) {
    card.append(h("p.faint", {}, "No answer was found here."));
  } else if (task.rubric) {
    const toggle = () => card.classList.toggle("as-typed");
    card.append(
      h("div.prose.drawn", { html: task.answerHtml }),
      h("pre.source", {}, task.typed),
      ...task.pictures.map(picture),
      button(".link.small.view", toggle, "As typed ", key("V")),
    );
  } else {
    card.append(h("pre", {}, task.typed));
  }
  return card;
}

function repairs(task) {
  const notes = task.repairsHtml.map((html) => h("p.small.typed", { html }));
  const details = fold("What was repaired", notes);
  details.open = !task.part;
  return notes.length > 0 && details;
}

function differences(task) {
  const kinds = { "-": ".removed", "+": ".added" };
  const line = (text) => h(`span.line${kinds[text[0]] ?? ""}`, {}, `${text}\n`);
  const shown = (diff) => h("pre", {}, diff.split("\n").map(line));
  return (
    task.differences.length > 0 &&
    h("div.card", {}, h("h3", {}, "How the copies differ"), task.differences.map(shown))
  );
}

function evidence(task) {
  const inside = h("div");
  const details = fold("Everything that the student handed in", inside);
  details.ontoggle = async () => {
    if (!details.open) return;
    try {
      const { files, cells } = await ask("evidence", { key: task.key });
      const listed = files.map((file, number) => handedIn(task, file, number));
      inside.replaceChildren(...present([listed, cells.map(cell)]));
    } catch (error) {
      inside.textContent = error.message;
    }
  };
  const nothingElse = task.part ? !task.typed.trim() : !task.differences.length;
  details.open = task.reasonsHtml.length > 0 && nothingElse;
  return details;
}

function handedIn(task, file, number) {
  const link = h("a", { href: `${address}/files/${task.key}/${number}` }, file.name);
  const size = h("span.faint", {}, ` ${Math.ceil(file.bytes / 1000)} kB`);
  return h("div.small", {}, link, size, file.text && h("pre", {}, file.text));
}

function cell({ name, source, printed, pictures }) {
  return h(
    `div.cell${name ? "" : ".own"}`,
    {},
    h("span.small.faint", {}, name || "Outside the answer cells"),
    h("pre", {}, source),
    printed && h("pre.printed", {}, printed),
    pictures.map(picture),
  );
}

function history(entries) {
  if (!entries.length) return null;
  const when = (time) =>
    time && new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const rows = entries.map(({ time, who, text, comment }) =>
    h(
      "li",
      {},
      h("span.faint", {}, `${present([when(time), who]).join(", ")} `),
      text,
      comment && h("q.typed", {}, comment),
    ),
  );
  const details = fold("History", h("ul.small.history", {}, rows.reverse()));
  details.open = true;
  return details;
}
