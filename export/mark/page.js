// Names are the user's text: they reach the page only as text nodes, never as markup.
const $ = (id) => document.getElementById(id);

let clip, view, draft, dragFrom, playing;
let index = 0;
let stretchStart = 0;

function element(tag, properties = {}, style = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const [key, value] of Object.entries(style)) made.style.setProperty(key, value);
  made.append(...children);
  return made;
}

const percent = (share) => `${100 * share}%`;
const seconds = (t) => `${t.toFixed(1)} s`;
const options = (names) => names.map((name) => new Option(name, name));
const indexAt = (t) => Math.max(view.times.findLastIndex((time) => time <= t + 0.006), 0);
const endOf = (at) => view.times[at + 1] ?? view.duration;

function colour(name) {
  const known = [...view.names, ...(view.stretches ?? []).map((stretch) => stretch.place)];
  return { "--colour": `hsl(${50 + known.indexOf(name) * 137.5} 85% 62%)` };
}

function say(text, isError = false) {
  Object.assign($("status"), { textContent: text, className: isError ? "error" : "" });
}

async function ask(route, edit) {
  const request = edit && { method: "POST", body: JSON.stringify({ ...edit, clip }) };
  const response = await fetch(route, request).catch(() => null);
  if (response?.ok) return response.json();
  say(response ? await response.text() : "Not saved: `hereabouts mark` has stopped.", true);
}

async function change(route, edit) {
  const edited = clip;
  say("Saving…");
  const changed = await ask(route, edit);
  if (!changed || clip !== edited) return;
  [view, draft] = [changed, null];
  showClip();
  say("Saved.");
}

async function open(name) {
  pause();
  [clip, view, draft, index, stretchStart] = [name, null, null, 0, 0];
  $("player").hidden = $("tools").inert = true;
  for (const id of ["followed", "marks", "stretches"]) $(id).replaceChildren();
  say(`Reading ${name}…`);
  const opened = await ask(`view?${new URLSearchParams({ clip })}`);
  if (!opened || clip !== name) return;
  view = opened;
  $("player").hidden = $("tools").inert = false;
  $("scrub").max = view.times.length - 1;
  showClip();
  say("");
}

function row(name, text, at, action, onclick) {
  const jump = (event) => {
    event.preventDefault();
    go(at);
  };
  const link = element("a", { href: "#", onclick: jump }, {}, text);
  return element("li", {}, colour(name), link, element("button", { onclick }, {}, action));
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
  const stretches = (view.stretches ?? []).filter((stretch) => stretch.place);
  const placeBars = stretches.map((s) => bar(s.place, s.start_s, s.end_s, { textContent: s.place }));
  $("lanes").replaceChildren(
    ...[...new Set(view.marks.map((mark) => mark.name))].map(objectLane),
    ...(placeBars.length ? [lane("Place", placeBars)] : []),
  );
  $("names").replaceChildren(...options(view.names));
  $("marks").replaceChildren(...view.marks.map((mark) => {
    const text = `${mark.name} ${mark.box ? "at" : "is not there at"} ${seconds(mark.t)}`;
    return row(mark.name, text, mark.index, "Remove", () => change("unmark", mark));
  }));
  $("places").hidden = !view.stretches;
  $("stretches").replaceChildren(...stretches.map(({ place, start_s, end_s }) => {
    const remove = () => change("label", { name: "", t: start_s, end_s });
    const text = `${place}, ${seconds(start_s)} to ${seconds(end_s)}`;
    return row(place, text, indexAt(start_s), "Remove", remove);
  }));
  showFrame();
}

function outline({ name, box: [x, y, w, h], marked }) {
  const [width, height] = view.sizes[index];
  const extent = {
    left: percent(x / width), top: percent(y / height),
    width: percent(w / width), height: percent(h / height),
  };
  const tag = name ? [element("span", {}, {}, name)] : [];
  const className = marked ? "box marked" : "box";
  return element("div", { className }, { ...(name && colour(name)), ...extent }, ...tag);
}

function showFrame() {
  const t = view.times[index];
  const boxes = view.boxes[index] ?? [];
  const source = `frame?${new URLSearchParams({ clip, index })}`;
  if ($("frame").getAttribute("src") !== source) $("frame").src = source;
  $("stage").style.setProperty("--aspect", view.sizes[index][0] / view.sizes[index][1]);
  $("scrub").value = index;
  $("clock").value = seconds(t);
  $("boxes").replaceChildren(...[...boxes, ...(draft ? [{ box: draft }] : [])].map(outline));
  $("followed").replaceChildren(...boxes.filter((box) => !box.marked).map(({ name }) =>
    row(name, `${name}, followed here`, index, "Not here", () => change("mark", { name, t }))));
  $("save").disabled = !draft;
  $("label").disabled = endOf(index) <= stretchStart;
  const end = $("label").disabled ? "…" : seconds(endOf(index));
  $("label").textContent = `Label ${stretchStart.toFixed(1)} to ${end}`;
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
  change("mark", { name: $("name").value, t: view.times[index], box: draft });
  $("scrub").focus();
};
$("start").onclick = () => {
  stretchStart = view.times[index];
  showFrame();
};
$("labelling").onsubmit = (event) => {
  event.preventDefault();
  const [t, end_s] = [stretchStart, endOf(index)];
  if (end_s < view.duration) stretchStart = end_s;
  change("label", { name: $("place").value, t, end_s });
};
$("clip").onchange = () => open($("clip").value);
$("scrub").oninput = () => go($("scrub").valueAsNumber);
$("play").onclick = () => (playing ? pause() : play());
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.key === "Escape") go(index);
  else if (step && !event.target.matches("input, select")) go(index + step);
};

const overview = await ask("overview");
$("clip").replaceChildren(...options(overview.clips));
$("known-places").replaceChildren(...options(overview.places));
await open(overview.clips[0]);
