// Names are the user's text: they reach the page only as text nodes, never as markup.
const $ = (id) => document.getElementById(id);

const ROUNDING_S = 0.006; // tables hold hundredths of a second
const SETTLE_MS = 500; // a double click's second press comes within this

let clip, view, draft, dragFrom, playing, stretchStart, settling, pointedAt, fault;
let index = 0;
let queue = Promise.resolve();
let underWay = 0;
// Boxes that are named but not in the table: on their way there, or refused with a `fault`.
const unsaved = new Set();
const labelling = new Set(); // stretches on their way to the table

function element(tag, properties = {}, style = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const [key, value] of Object.entries(style)) made.style.setProperty(key, value);
  made.append(...children);
  return made;
}

const percent = (share) => `${100 * share}%`;
const seconds = (t) => `${t.toFixed(1)} s`;
const options = (names) => names.map((name) => new Option(name, name));
const indexAt = (t) => Math.max(view.times.findLastIndex((time) => time <= t + ROUNDING_S), 0);
const endOf = (at) => view.times[at + 1] ?? view.duration;

function colour(name) {
  const known = [...view.names, ...(view.stretches ?? []).map((stretch) => stretch.place)];
  return { "--colour": `hsl(${50 + known.indexOf(name) * 137.5} 85% 62%)` };
}

function say(text, isError = false) {
  Object.assign($("status"), { textContent: text, className: isError ? "error" : "" });
}

async function ask(route, edit) {
  const request = edit && { method: "POST", body: JSON.stringify(edit) };
  const response = await fetch(route, request).catch(() => null);
  if (!response) throw new Error("`hereabouts mark` has stopped, so nothing more is saved.");
  if (response.ok) return response.json();
  if (response.status !== 409) throw new Error(await response.text());
  const answer = await choose(await response.json());
  if (!answer) throw new Error("Cancelled.");
  return ask(route, { ...edit, answer });
}

function choose({ text, answers }) {
  pause();
  dragFrom = null; // the dialog takes the pointer's release
  $("question").textContent = text;
  $("answers").replaceChildren(
    ...Object.entries(answers).map(([value, words]) => element("button", { value }, {}, words)),
    element("button", { value: "", autofocus: true }, {}, "Cancel"),
  );
  $("asking").returnValue = "";
  $("asking").showModal();
  return new Promise((done) => ($("asking").onclose = () => done($("asking").returnValue)));
}

// Changes go one at a time and in order, while the user works on.
function inTurn(work) {
  underWay += 1;
  holdLists();
  say("Saving…");
  queue = queue
    .then(work)
    .catch((error) => (fault ??= error.message))
    .then(async (outcome) => {
      const failure = await refresh();
      fault ??= failure;
      underWay -= 1;
      holdLists();
      if (fault || !underWay) say(fault ?? outcome, Boolean(fault));
      if (!underWay) fault = null; // until then, a later change that is saved must not hide it
    });
}

// A list shifts when it changes, and a second click would land on the button of another row.
function holdLists() {
  const hold = () => {
    for (const button of document.querySelectorAll("li button")) button.disabled = isHeld();
  };
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = null;
    hold();
  }, SETTLE_MS);
  hold();
}

const isHeld = () => Boolean(underWay || settling);

function change(route, edit) {
  const sent = { ...edit, clip };
  inTurn(() => ask(route, sent).then(() => "Saved."));
}

function saveLabel() {
  const [start_s, end_s, chosen] = [startOfStretch(), endOf(index), stretchStart];
  const label = { clip, name: $("place").value, t: start_s, start_s, end_s };
  labelling.add(label);
  stretchStart = null;
  showFrame();
  inTurn(async () => {
    try {
      await ask("label", label);
    } catch (error) {
      labelling.delete(label);
      if (clip === label.clip) stretchStart ??= chosen;
      throw error;
    }
    label.saved = true;
    return "Saved.";
  });
}

function saveBox() {
  const mark = { clip, index, name: $("name").value, t: view.times[index], box: draft };
  unsaved.add(mark);
  draft = null;
  showFrame();
  inTurn(async () => {
    try {
      await ask("mark", mark);
    } catch (error) {
      mark.fault = error.message;
      if (!draft && !dragFrom && clip === mark.clip && index === mark.index) takeUp(mark);
      throw error;
    }
    mark.saved = true;
    return "Saved.";
  });
}

// Make a refused box the draft again, to be renamed or dropped.
async function takeUp(mark) {
  if (clip !== mark.clip) await open(mark.clip);
  if (clip !== mark.clip || !view) return;
  unsaved.delete(mark);
  [index, draft, $("name").value] = [mark.index, mark.box, mark.name];
  showClip();
  $("name").focus();
}

function retrace(route) {
  inTurn(async () => {
    const { step } = await ask(route, {});
    if (!draft && !dragFrom) {
      if (clip !== step.clip) await open(step.clip);
      if (clip === step.clip && view) go(indexAt(step.t));
    }
    return `${route === "undo" ? "Undid" : "Redid"} ${step.what}.`;
  });
}

// Show the clip as the tables now have it. Returns the reason if that fails.
async function refresh() {
  const [wanted, saved] = [clip, [...unsaved, ...labelling].filter((edit) => edit.saved)];
  const fresh = await ask(`view?${new URLSearchParams({ clip })}`).catch((error) => error);
  for (const edit of saved) for (const edits of [unsaved, labelling]) edits.delete(edit);
  if (clip !== wanted) return;
  if (!(fresh instanceof Error)) view = fresh;
  if (view) showClip();
  return fresh.message;
}

async function open(name) {
  pause();
  [clip, view, draft, dragFrom, index, stretchStart] = [name, null, null, null, 0, null];
  $("clip").value = name;
  $("player").hidden = $("tools").inert = true;
  for (const id of ["followed", "marks", "stretches"]) $(id).replaceChildren();
  say(`Reading ${name}…`);
  const failure = await refresh();
  if (clip === name) say(failure ?? "", Boolean(failure));
}

function row(name, text, at, action, onclick) {
  const jump = (event) => {
    event.preventDefault();
    go(at);
  };
  const link = element("a", { href: "#", onclick: jump }, {}, text);
  const button = element("button", { onclick, disabled: isHeld() }, {}, action);
  return element("li", {}, colour(name), link, button);
}

function lane(title, bars) {
  const track = element("div", { className: "track" }, {}, ...bars);
  return element("div", { className: "lane" }, {}, element("span", {}, {}, title), track);
}

function bar(name, from, to, properties = {}) {
  const extent = { left: percent(from / view.duration), width: percent((to - from) / view.duration) };
  return element("div", properties, { ...colour(name), ...extent });
}

function objectLane(name) {
  const runs = [];
  view.times.forEach((t, at) => {
    if (!view.boxes[at]?.some((box) => box.name === name)) return;
    if (runs.at(-1)?.[1] === t) runs.at(-1)[1] = endOf(at);
    else runs.push([t, endOf(at)]);
  });
  const ticks = view.marks.filter((mark) => mark.name === name);
  return lane(name, [
    ...runs.map(([from, to]) => bar(name, from, to)),
    ...ticks.map(({ t }) => bar(name, t, t, { className: "tick" })),
  ]);
}

function showClip() {
  const stretches = view.stretches ?? [];
  $("player").hidden = $("tools").inert = false;
  $("scrub").max = view.times.length - 1;
  for (const [id, step] of Object.entries(view.steps)) {
    Object.assign($(id), { disabled: !step, title: step ? `${$(id).textContent} ${step.what}` : "" });
  }
  const placeBars = stretches.map((s) => bar(s.place, s.start_s, s.end_s, { textContent: s.place }));
  $("lanes").replaceChildren(
    ...[...new Set(view.marks.map((mark) => mark.name))].map(objectLane),
    ...(placeBars.length ? [lane("Place", placeBars)] : []),
  );
  $("names").replaceChildren(...options(view.names));
  $("known-places").replaceChildren(...options(view.places));
  $("unsaved").replaceChildren(...[...unsaved].filter((mark) => mark.fault).map((mark) => {
    const text = `${mark.name} at ${seconds(mark.t)} is not saved. ${mark.fault}`;
    return row(mark.name, text, mark.index, "Edit", () => takeUp(mark));
  }));
  $("marks").replaceChildren(...view.marks.map((mark) => {
    const text = `${mark.name} ${mark.box ? "at" : "is not there at"} ${seconds(mark.t)}`;
    const item = row(mark.name, text, mark.index, "Remove", () => change("unmark", mark));
    item.onpointerenter = item.lastChild.onfocus = () => pointAt(mark);
    item.onpointerleave = item.lastChild.onblur = () => pointAt(null);
    return item;
  }));
  $("places").hidden = !view.stretches;
  $("stretches").replaceChildren(...stretches.map(({ place, start_s, end_s }) => {
    const remove = () => change("unlabel", { name: place, t: start_s, end_s });
    const text = `${place}, ${seconds(start_s)} to ${seconds(end_s)}`;
    return row(place, text, indexAt(start_s), "Remove", remove);
  }));
  const whole = view.own_place ? `All of this clip counts as ${view.own_place}.` : "";
  $("learned").textContent = stretches.length ? "Only these stretches of the clip count." : whole;
  showFrame();
}

// Shade the box of a row, since two of one name in a frame read the same.
function pointAt(mark) {
  pointedAt = mark;
  if (view) showBoxes();
}

function outline({ name, box: [x, y, w, h], marked, kind = marked ? "marked" : "" }) {
  const [width, height] = view.sizes[index];
  const extent = {
    left: percent(x / width), top: percent(y / height),
    width: percent(w / width), height: percent(h / height),
  };
  const tag = name ? [element("span", {}, {}, name)] : [];
  const className = `box ${kind}`;
  return element("div", { className }, { ...(name && colour(name)), ...extent }, ...tag);
}

function showBoxes() {
  const waiting = [...unsaved].filter((mark) => mark.clip === clip && mark.index === index);
  const pointed = view.marks.filter((mark) => mark === pointedAt && mark.index === index);
  const boxes = [
    ...(view.boxes[index] ?? []),
    ...waiting.map(({ box }) => ({ box, kind: "waiting" })),
    { box: draft },
  ];
  const shades = pointed.filter(({ box }) => box).map(({ box }) => outline({ box }));
  for (const shade of shades) shade.className = "shade";
  $("boxes").replaceChildren(...boxes.filter(({ box }) => box).map(outline), ...shades);
}

function showFrame() {
  const t = view.times[index];
  const boxes = view.boxes[index] ?? [];
  const source = `frame?${new URLSearchParams({ clip, index })}`;
  if ($("frame").getAttribute("src") !== source) $("frame").src = source;
  $("stage").style.setProperty("--aspect", view.sizes[index][0] / view.sizes[index][1]);
  $("scrub").value = index;
  $("clock").value = seconds(t);
  showBoxes();
  const followed = new Set(boxes.filter((box) => !box.marked).map((box) => box.name));
  $("followed").replaceChildren(...[...followed].map((name) =>
    row(name, `${name}, followed here`, index, "Not here", () => change("mark", { name, t }))));
  $("save").disabled = !draft;
  const start = startOfStretch();
  $("label").disabled = start === null || endOf(index) <= start + ROUNDING_S;
  const end = $("label").disabled ? "…" : seconds(endOf(index));
  $("label").textContent = start === null ? "Label" : `Label ${start.toFixed(1)} to ${end}`;
}

// Unless the user chose a start, a new stretch fills a gap and so can replace nothing.
function startOfStretch() {
  if (stretchStart !== null) return stretchStart;
  const end = endOf(index) - ROUNDING_S;
  const all = [...(view.stretches ?? []), ...[...labelling].filter((label) => label.clip === clip)];
  const start = Math.max(0, ...all.filter((s) => s.start_s < end).map((s) => s.end_s));
  return start < end ? start : null;
}

function go(to) {
  if (!view) return;
  [index, draft] = [Math.min(Math.max(to, 0), view.times.length - 1), null];
  showFrame();
}

function pause() {
  playing = clearInterval(playing);
  $("play").textContent = "Play";
}

function play() {
  if (index === view.times.length - 1) go(0);
  playing = setInterval(() => (index < view.times.length - 1 ? go(index + 1) : pause()), 100);
  $("play").textContent = "Pause";
}

function pixelAt(event) {
  const { left, top, width, height } = $("frame").getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share, axis) => Math.min(Math.max(share, 0), 1) * view.sizes[index][axis]);
}

$("stage").onpointerdown = (event) => {
  if (event.button) return;
  pause();
  [dragFrom, draft] = [pixelAt(event), null];
  $("stage").setPointerCapture(event.pointerId);
};
$("stage").onpointermove = (event) => {
  if (!dragFrom) return;
  const [[x0, y0], [x1, y1]] = [dragFrom, pixelAt(event)];
  draft = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  showFrame();
};
$("stage").onpointerup = () => {
  dragFrom = null;
  showFrame();
  if (!draft) return;
  $("name").focus();
  $("name").select();
  say("Name it, then press Enter.");
};
$("naming").onsubmit = (event) => {
  event.preventDefault();
  if (!draft) return;
  saveBox();
  $("scrub").focus();
};
$("start").onclick = () => {
  stretchStart = view.times[index];
  showFrame();
};
$("labelling").onsubmit = (event) => {
  event.preventDefault();
  if (!$("label").disabled) saveLabel();
};
$("undo").onclick = () => retrace("undo");
$("redo").onclick = () => retrace("redo");
// The second press of a double click is never meant for whatever has moved under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.matches("aside button, dialog button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
window.onbeforeunload = (event) => {
  if (underWay || [...unsaved].some((mark) => !mark.saved)) event.preventDefault();
};
$("clip").onchange = () => open($("clip").value);
$("scrub").oninput = () => go($("scrub").valueAsNumber);
$("play").onclick = () => (playing ? pause() : play());
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if ($("asking").open) return;
  if ((key === "z" || key === "y") && !event.target.matches("#name, #place")) {
    event.preventDefault();
    $(key === "y" || event.shiftKey ? "redo" : "undo").click();
  } else if (event.key === "Escape") go(index);
  else if (step && !event.target.matches("input, select")) go(index + step);
};

const overview = await ask("overview");
$("clip").replaceChildren(...options(overview.clips));
await open(overview.clips[0]);
