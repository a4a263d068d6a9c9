// Draws a line, an area or a mask on a camera's picture, and shows its YAML.

function svgElement(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

class Editor {
  points = [];
  /** Where the picture's top left, top right and bottom left corners lie in the source's picture. */
  corners = [[0, 0], [1, 0], [0, 1]];
  problem = "Reading the pipeline file";
  isNamed = false;
  hasChosenShape = false;

  constructor(source, card) {
    this.source = source;
    this.part = selector => card.querySelector(selector);
    this.part("img").onclick = event => this.addPoint(event);
    this.part("input").oninput = () => {
      this.isNamed = true;
      this.redraw();
    };
    this.part("select").onchange = () => {
      this.hasChosenShape = true;
      this.redraw();
    };
    this.part(".undo").onclick = () => this.redraw(this.points.slice(0, -1));
    this.part(".clear").onclick = () => {
      this.isNamed = this.hasChosenShape = false;
      this.redraw([]);
    };
  }

  /** The file may have been edited since the last shape, so this is repeated for each. */
  async loadSettings() {
    try {
      this.settings = new SourceSettings(this.source, await (await get("settings", {source: this.source})).json());
    } catch (error) {
      this.settings = undefined;
      this.problem = error.message;
    }
    this.redraw();
  }

  /** The shape defaults to a line for two points and an area for three. */
  addPoint({clientX, clientY}) {
    const {left, top, width, height} = this.part("img").getBoundingClientRect();
    // Snap to the image's edge. It is hard to click exactly, and zones often need to reach it.
    const snapped = fraction => (fraction < 0.015 ? 0 : fraction > 0.985 ? 1 : fraction);
    this.points.push([snapped((clientX - left) / width), snapped((clientY - top) / height)]);
    if (this.points.length === 1) this.loadSettings();
    if (!this.hasChosenShape) this.part("select").value = this.points.length >= 3 ? "areas" : "lines";
    this.redraw();
  }

  redraw(points = this.points) {
    this.points = points;
    const kind = this.part("select").value;
    const missing = (kind === "lines" ? 2 : 3) - points.length;
    this.part(".editor").hidden = points.length === 0;
    this.part("pre").textContent = missing > 0 ? `# Click ${counted(missing, "more point")}.` : this.yaml(kind);

    const at = ([x, y], suffix = "", prefix = "") => ({[`${prefix}x${suffix}`]: `${100 * x}%`, [`${prefix}y${suffix}`]: `${100 * y}%`});
    const path = kind !== "lines" && missing <= 0 ? [...points, points[0]] : points;
    const shapes = [
      ...path.slice(1).map((to, i) => svgElement("line", {...at(path[i], "1"), ...at(to, "2")})),
      ...points.map(point => svgElement("circle", {...at(point, "", "c"), r: 4})),
    ];
    if (kind === "lines" && missing <= 0) {
      const [[x0, y0], [x1, y1]] = points;
      const angle = Math.atan2((y1 - y0) * this.part("img").height, (x1 - x0) * this.part("img").width);
      const aside = {dx: -16 * Math.sin(angle), dy: 16 * Math.cos(angle)};
      shapes.push(svgElement("text", {...at([(x0 + x1) / 2, (y0 + y1) / 2]), ...aside}, "in"));
    }
    this.part("svg").replaceChildren(...shapes);
  }

  /** The clicked points in the source's coordinates. A mirrored line is reversed, to keep its "in" side. */
  sourcePoints(kind) {
    const [origin, ...ends] = this.corners;
    const [across, down] = ends.map(end => [end[0] - origin[0], end[1] - origin[1]]);
    const clamped = fraction => Math.min(Math.max(fraction, 0), 1);
    const points = this.points.map(([x, y]) => [0, 1].map(axis => clamped(origin[axis] + x * across[axis] + y * down[axis])));
    return kind === "lines" && across[0] * down[1] < across[1] * down[0] ? points.reverse() : points;
  }

  yaml(kind) {
    if (!this.settings) return `# ${this.problem}`;
    const input = this.part("input");
    if (!this.isNamed) input.value = this.settings.unusedName(kind);
    return this.settings.yaml(kind, input.value.trim() || this.settings.unusedName(kind), this.sourcePoints(kind));
  }
}
