// The live pictures, and the state of each source.

const PICTURE_PAUSE_MS = 150;
// A browser opens six connections to a server, and the status and the events need two of them.
const PICTURES_AT_ONCE = 4;
const OVERLOAD_WINDOW_MS = 10000;

const cameras = new Map();

class Camera {
  card = fromTemplate("camera");
  /** The earliest time at which to request this camera's next picture. */
  due = 0;
  /** The statuses of the last few seconds. */
  recent = [];

  constructor(name) {
    this.name = this.part("h2").textContent = name;
    this.editor = new Editor(name, this.card);
    this.notify("Waiting for a picture");
  }

  part(selector) {
    return this.card.querySelector(selector);
  }

  notify(text) {
    showText(this.part(".notice"), text);
  }

  show(status) {
    this.status = status;
    this.part(".state").textContent = status.state;
    this.part(".state").className = `state ${status.state}`;
    const reconnects = status.reconnects ? [counted(status.reconnects, "reconnect")] : [];
    const shares = Object.entries(status.computed).filter(([, share]) => share < 0.995)
      .map(([step, share]) => `${step} computes ${Math.round(100 * share)}%`);
    this.part(".rate").textContent = [`${status.fps.toFixed(1)} fps`, ...shares, counted(status.frames, "frame"), ...reconnects].join(" · ");
    this.showProblems(status);
    this.part("table").hidden = status.zones.length === 0;
    this.part("tbody").replaceChildren();
    for (const zone of status.zones) {
      const row = this.part("tbody").insertRow();
      for (const cell of [zone.name, zone.in, zone.out, zone.area ? zone.in - zone.out : ""]) row.insertCell().textContent = cell;
    }
    if (status.state !== "running") this.notify("No live picture");
  }

  showProblems(status) {
    this.failingOutputs = status.outputs.filter(output => ["retrying", "stuck", "failed"].includes(output.state));
    showText(this.part(".error"), [
      status.error,
      status.stuck && "The steps are stuck",
      ...this.failingOutputs.map(output => [`Output ${output.name}`, output.state, output.error].filter(Boolean).join(": ")),
    ].filter(Boolean).join("\n"));
    showText(this.part(".overload"), this.overload = this.describeOverload(status));
    const lost = (counts, how) =>
      Object.entries(counts).filter(([, count]) => count).map(([where, count]) => `${counted(count, "frame")} ${how} ${where}`);
    showText(this.part(".losses"), [...lost(status.dropped, "dropped at"), ...lost(status.skipped, "skipped by")].join(" · "));
  }

  /** Says what has been too slow in the last few seconds. The totals cannot tell that from an old hiccup. */
  describeOverload(status) {
    const now = performance.now();
    this.recent = [...this.recent.filter(({time}) => time > now - OVERLOAD_WINDOW_MS), {time: now, status}];
    const before = this.recent[0].status;
    const rise = (counts, name) => (status[counts][name] ?? 0) - (before[counts][name] ?? 0);
    const frames = Math.max(status.frames - before.frames, 1);
    const share = (lost, total) => Math.min(Math.round(100 * lost / total), 100);
    const losses = [
      ["the steps miss", share(rise("dropped", "source"), frames + rise("dropped", "source"))],
      ...Object.keys(status.skipped).map(step => [`${step} skips`, share(rise("skipped", step), frames)]),
      ...status.outputs.filter(output => output.state === "running")
        .map(({name}) => [`the output ${name} drops`, share(rise("dropped", name), frames)]),
    ].filter(([, percent]) => percent >= 2);
    return losses.length ? `Overloaded: ${losses.map(([who, percent]) => `${who} ${percent}%`).join(", ")} of the frames` : "";
  }

  wantsPicture() {
    return this.status.state === "running" && this.due <= performance.now() && isOnScreen(this.card);
  }

  async loadPicture() {
    this.due = Infinity;
    let pause = 1000;
    try {
      const response = await get("picture", {source: this.name});
      signIn.hidden = true;
      this.editor.corners = JSON.parse(response.headers.get("Ocellus-Corners"));
      const image = this.part("img");
      const previous = image.src;
      image.src = URL.createObjectURL(await response.blob());
      URL.revokeObjectURL(previous);
      this.notify("");
      pause = PICTURE_PAUSE_MS;
    } catch (error) {
      this.notify(error.message);
    }
    this.due = performance.now() + pause;
  }
}

function showTrouble() {
  const all = [...cameras.values()];
  const overloaded = all.filter(camera => camera.overload).length;
  const failing = distinct(all.flatMap(camera => camera.failingOutputs.map(output => output.name)));
  byId("trouble").replaceChildren(...[
    failing.length && makeElement("span", {className: "bad"}, `Failing ${failing.length === 1 ? "output" : "outputs"}: ${failing.join(", ")}`),
    overloaded && makeElement("span", {}, `${counted(overloaded, "source")} overloaded`),
  ].filter(Boolean));
}

function showStatus(sources) {
  const names = new Set(sources.map(source => source.name));
  for (const [name, camera] of cameras) {
    if (names.has(name)) continue;
    camera.card.remove();
    cameras.delete(name);
  }
  for (const source of sources) {
    if (!cameras.has(source.name)) {
      cameras.set(source.name, new Camera(source.name));
      byId("cameras").append(cameras.get(source.name).card);
    }
    cameras.get(source.name).show(source);
  }
  showTrouble();
  return `${sources.filter(source => source.state === "running").length} of ${counted(sources.length, "source")} running`;
}

async function pollStatus() {
  for (;; await sleep(1000)) {
    if (document.hidden) continue;
    byId("summary").textContent = await get("status")
      .then(response => response.json())
      .then(showStatus, () => "No connection to Ocellus");
  }
}

/** Keeps fetching pictures for the cameras that are on the screen, the most overdue first. */
async function pollPictures() {
  for (;;) {
    const waiting = [...cameras.values()].filter(camera => camera.wantsPicture());
    await (waiting.sort((a, b) => a.due - b.due)[0]?.loadPicture() ?? sleep(100));
  }
}
