// The chart of one zone's counts by hour.

/** The least of 2, 4, 6, 8, 10, 20 and so on that is not below the value. Its half is a whole number. */
function topOfScale(value) {
  const step = 2 * 10 ** Math.max(Math.floor(Math.log10(Math.max(value - 1, 1))), 0);
  return Math.max(Math.ceil(value / step), 1) * step;
}

/** The clock's time at the start of an hour. One that the clocks repeat is told apart by its offset. */
function hourName(hours, hour) {
  const clock = ({time}) => time.slice(11, 16);
  return hours.filter(each => clock(each) === clock(hour)).length > 1 ? `${clock(hour)} (${hour.time.slice(19)})` : clock(hour);
}

/** `stream` is undefined for all cameras. `isChosen` and `choose` take an hour. */
function drawChart(hours, stream, isChosen, choose) {
  const zoneOf = count => JSON.stringify([count.stream, count.zone]);
  const counts = hours.flatMap(hour => hour.counts).filter(count => stream === undefined || count.stream === stream);
  byId("chart").hidden = counts.length === 0;
  if (counts.length === 0) return;
  setOptions(byId("zone"), distinct(counts.map(zoneOf)).map(key => [key, JSON.parse(key).filter(Boolean).join(" · ")]));
  if (byId("zone").value !== byId("zone").chosen) {
    // Until the user chooses a zone, the busiest is shown.
    const totals = new Map();
    for (const count of counts) totals.set(zoneOf(count), (totals.get(zoneOf(count)) ?? 0) + count.in + count.out);
    byId("zone").value = totals.has(byId("zone").chosen) ? byId("zone").chosen : [...totals].sort((a, b) => b[1] - a[1])[0][0];
  }
  const isInZone = count => zoneOf(count) === byId("zone").value;
  const classes = distinct(counts.filter(isInZone).map(count => count.class).filter(Boolean));
  setOptions(byId("class"), [["", "All classes"], ...classes.map(name => [name, name])]);

  const isShown = count => isInZone(count) && ["", count.class].includes(byId("class").value);
  const sum = (list, direction) => list.filter(isShown).reduce((total, count) => total + count[direction], 0);
  const bars = hours.map(hour => [sum(hour.counts, "in"), sum(hour.counts, "out")]);
  const top = topOfScale(Math.max(...bars.flat()));
  const part = selector => byId("chart").querySelector(selector);
  for (const direction of ["in", "out"]) part(`.legend .${direction}`).textContent = `${sum(counts, direction).toLocaleString("en")} ${direction}`;
  part(".scale").replaceChildren(...[top, top / 2, 0].map(value => makeElement("span", {}, value.toLocaleString("en"))));

  // The buttons are reused, so that one that has the focus keeps it.
  const columns = part(".hours");
  if (columns.children.length !== hours.length)
    columns.replaceChildren(...hours.map(() => makeElement("button", {}, makeElement("i"), makeElement("i"), makeElement("span"))));
  hours.forEach((hour, index) => {
    const column = columns.children[index];
    column.title = column.ariaLabel = `${hourName(hours, hour)}: ${bars[index][0]} in, ${bars[index][1]} out`;
    column.ariaPressed = isChosen(hour);
    column.onclick = () => choose(hour);
    bars[index].forEach((value, bar) => (column.children[bar].style.height = value ? `max(${100 * value / top}%, 2px)` : "0"));
    column.lastChild.textContent = hour.time.slice(11, 13);
  });
}
