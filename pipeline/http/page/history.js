// A day's events from the store, with their filters and pages.

const EVENTS_INTERVAL_MS = 2000;
/** A day's sums cost more than a page of events, so they are renewed less often. */
const DAY_INTERVAL_MS = 10000;

class DayHistory {
  /** The day that was asked for. "today" moves on at midnight. */
  chosenDay = "today";
  /** For each page after the first, up to the present one: the position after which it starts. */
  positions = [];
  cards = new Map();
  dayDue = 0;
  /** Only the answer to the latest request is shown. */
  requests = 0;

  constructor() {
    byId("previous-day").onclick = () => this.chooseDay(this.day.previous);
    byId("next-day").onclick = () => this.chooseDay(this.day.next);
    byId("day").onchange = ({target}) => target.value >= "1970" && this.chooseDay(target.value);
    byId("store").onchange = () => this.chooseDay(this.chosenDay);
    for (const id of ["stream", "type", "since", "until"]) byId(id).onchange = () => this.turnTo([]);
    byId("zone").onchange = byId("class").onchange = () => {
      byId("zone").chosen = byId("zone").value;
      this.showDay();
    };
    const turn = positions => this.turnTo(positions).then(() => byId("events").scrollIntoView({block: "nearest"}));
    byId("older").onclick = () => turn([...this.positions, this.next]);
    byId("newer").onclick = () => turn(this.positions.slice(0, -1));
  }

  chooseDay(day) {
    this.chosenDay = day === this.day?.today ? "today" : day;
    this.dayDue = 0;
    this.turnTo([]);
  }

  chooseHour(hour) {
    const wasChosen = this.isChosen(hour);
    byId("since").value = wasChosen ? this.day.hours[0].start : hour.start;
    byId("until").value = wasChosen ? "" : hour === this.day.hours.at(-1) ? "" : hour.end;
    this.turnTo([]);
  }

  isChosen(hour) {
    const {since, until} = this.period();
    return since === hour.start && until === hour.end;
  }

  turnTo(positions) {
    this.positions = positions;
    byId("older").disabled = true;
    return this.load();
  }

  period() {
    return {since: +byId("since").value, until: +byId("until").value || this.day.hours.at(-1).end};
  }

  /** A menu's values start with "=", so that a name may be empty. */
  chosen(id) {
    return byId(id).value ? byId(id).value.slice(1) : undefined;
  }

  async load() {
    const request = ++this.requests;
    const store = byId("store").value || undefined;
    try {
      if (performance.now() >= this.dayDue) {
        const response = await getPatiently("day", {store, day: this.chosenDay});
        const day = response.status === 204 ? null : await response.json();
        if (request !== this.requests) return;
        this.dayDue = performance.now() + DAY_INTERVAL_MS;
        this.setVisible(day !== null);
        this.day = day;
      }
      if (!this.day) return;
      this.showDay();
      const query = {store, ...this.period(), stream: this.chosen("stream"), type: this.chosen("type"), ...this.positions.at(-1)};
      const page = await (await getPatiently("events", query)).json();
      if (request !== this.requests) return;
      signIn.hidden = true;
      showText(byId("history-error"), "");
      this.showPage(page);
    } catch (error) {
      if (request !== this.requests) return;
      if (error.status) this.setVisible(true);
      showText(byId("history-error"), error.message);
    }
    for (const controls of document.querySelectorAll("#history :is(.filters, .day)")) controls.hidden = !this.day;
  }

  setVisible(isVisible) {
    for (const part of document.querySelectorAll("#history, nav [href^='#']")) part.hidden = !isVisible;
  }

  showDay() {
    const {day, today, timezone, stores, totals, hours} = this.day;
    if (this.shownDay !== day) byId("day").value = this.shownDay = day;
    byId("timezone").textContent = [day === today && "Today", timezone].filter(Boolean).join(" · ");
    setOptions(byId("store"), stores.map((name, index) => [index, name]));
    byId("store").parentElement.hidden = stores.length < 2;

    const setNames = (id, all, names) => setOptions(byId(id), [["", all],
      ...distinct([...names, this.chosen(id)].filter(name => name !== undefined)).map(name => [`=${name}`, name || "No name"])]);
    const stream = this.chosen("stream");
    setNames("stream", "All cameras", [...cameras.keys(), ...totals.map(total => total.stream)]);
    // An alert goes by the name of its rule too, and a sound by its class.
    setNames("type", "All types", totals.flatMap(({type, label}) => (["alert", "sound"].includes(type) ? [type, label] : [type])));
    const starts = hours.map(hour => [hour.start, hourName(hours, hour)]);
    setOptions(byId("since"), starts);
    setOptions(byId("until"), [...starts.slice(1), ["", "24:00"]]);
    const {since, until} = this.period();
    if (until <= since || this.hoursOf !== day) byId("until").value = "";
    if (this.hoursOf !== day) byId("since").selectedIndex = 0;
    this.hoursOf = day;
    drawChart(hours, stream, hour => this.isChosen(hour), hour => this.chooseHour(hour));
  }

  showPage({events, next}) {
    const hasChanged = events.map(event => event.id).join() !== [...this.cards.keys()].join();
    this.cards = new Map(events.map(event => [event.id, this.cards.get(event.id) ?? new EventCard()]));
    for (const event of events) this.cards.get(event.id).show(event);
    if (hasChanged) byId("events").replaceChildren(...[...this.cards.values()].map(card => card.item));
    byId("no-events").hidden = events.length > 0;
    this.next = next;
    byId("older").disabled = !next;
    byId("newer").disabled = this.positions.length === 0;
    byId("pages").hidden = !next && this.positions.length === 0;
    byId("pages").querySelector("span").textContent = `Page ${this.positions.length + 1}`;
  }

  async poll() {
    for (;; await sleep(EVENTS_INTERVAL_MS)) {
      if (!document.hidden && (!this.day || isOnScreen(byId("history")))) await this.load();
    }
  }

  async pollThumbnails() {
    for (;;) await ([...this.cards.values()].find(card => card.wantsThumbnail())?.loadThumbnail() ?? sleep(100));
  }
}
