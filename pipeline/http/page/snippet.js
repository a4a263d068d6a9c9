// The YAML that adds a drawn shape to a source's settings. A YAML value is a string, null, an array or a Map.

/** Converts a value from the route /settings. */
function yamlValue(json) {
  if (Array.isArray(json)) return json.map(yamlValue);
  return json?.entries ? new Map(json.entries.map(([key, value]) => [key, yamlValue(value)])) : json ?? null;
}

function yamlScalar(text) {
  if (/^([\w./]|-\d)[\w./+-]*$/.test(text) && !/^null$/i.test(text)) return text;
  // YAML takes some of these for line breaks, and an editor may replace a no-break space.
  const escaped = character => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(/[\x7f-\x9f\u2028\u2029\ufeff]/g, escaped);
}

function yamlFlow(value) {
  if (value instanceof Map) return `{${[...value].map(([key, item]) => `${yamlScalar(key)}: ${yamlFlow(item)}`).join(", ")}}`;
  if (Array.isArray(value)) return `[${value.map(yamlFlow).join(", ")}]`;
  return value === null ? "null" : yamlScalar(value);
}

function yamlLines(map, indent = "") {
  return [...map].flatMap(([key, value]) => (value instanceof Map && value.size > 0
    ? [`${indent}${yamlScalar(key)}:`, ...yamlLines(value, `${indent}  `)]
    : [`${indent}${yamlScalar(key)}: ${yamlFlow(value)}`]));
}

const asMap = value => new Map(value instanceof Map ? value : []);

/** A source's settings as the pipeline file has them. `kind` is always areas, lines or ignore. */
class SourceSettings {
  constructor(source, {form, set, isWhole, steps}) {
    Object.assign(this, {source, form, isWhole, steps, set: yamlValue(set)});
  }

  /** The first step that takes such shapes, unless the source leaves that one out and uses another. */
  stepFor(kind) {
    const steps = this.steps.filter(step => step.kind === (kind === "ignore" ? "detect" : "zones"));
    const isLeftOut = value => typeof value === "string" && !/^(true|yes|on)$/i.test(value);
    return steps.find(step => !isLeftOut(this.set.get(step.name))) ?? steps[0];
  }

  /** The shapes that apply to the source. Its own replace the step's, so the YAML has to repeat them all. */
  shapes(kind) {
    const step = this.stepFor(kind);
    const own = asMap(this.set.get(step?.name));
    return asMap(own.has(kind) ? own.get(kind) : yamlValue(step?.[kind]));
  }

  unusedName(kind) {
    const stem = kind === "ignore" ? "mask" : "zone";
    const isUsed = name => ["areas", "lines", "ignore"].some(each => this.shapes(each).has(name));
    let name = stem;
    for (let number = 2; isUsed(name); ++number) name = `${stem}-${number}`;
    return name;
  }

  yaml(kind, name, points) {
    const other = {areas: "lines", lines: "areas"}[kind];
    if (other && this.shapes(other).has(name))
      return `# ${yamlScalar(name)} is already ${other === "areas" ? "an area" : "a line"}. Choose another name.`;
    // A zone that is drawn anew keeps its own classes and dwell time.
    const before = this.shapes(kind).get(name);
    const drawn = points.map(point => point.map(fraction => String(+fraction.toFixed(3))));
    const shape = before instanceof Map ? asMap(before).set("points", drawn) : drawn;

    const step = this.stepFor(kind);
    if (!step && kind === "ignore") return "# A mask needs a detect step in the pipeline.";
    if (!step) {
      const shapes = new Map([[kind, new Map([[name, shape]])]]);
      return ["# In the pipeline, after track:", "- zones:", ...yamlLines(shapes, "    ")].join("\n");
    }
    const own = asMap(this.set.get(step.name));
    own.set(kind, this.shapes(kind).set(name, shape));
    const source = yamlScalar(this.source);
    if (!this.isWhole) {
      return [`# In the set of the source ${source}, for this step alone:`, ...yamlLines(new Map([[step.name, own]]))].join("\n");
    }
    const advice = {
      address: ["# First move its address to a line that starts with uri:"],
      braces: ["# First write it without braces, with a line for each key."],
      absent: ["# First add that source to the pipeline file."],
    }[this.form] ?? [];
    const place = `# Under the source ${source}${this.set.size > 0 ? ", in place of its set" : ""}:`;
    return [place, ...advice, ...yamlLines(new Map([["set", asMap(this.set).set(step.name, own)]]))].join("\n");
  }
}
