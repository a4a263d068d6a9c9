// One event: its card in the list, and the dialog that shows its picture and plays its clip.

function durationText(seconds) {
  const whole = Math.round(seconds);
  const minutes = Math.round(whole / 60);
  const parts = whole < 120 ? [whole, "s"] : minutes < 120 ? [minutes, "min"]
    : [Math.floor(minutes / 60), "h", ...(minutes % 60 ? [minutes % 60, "min"] : [])];
  return parts.join("\u00a0");
}

function titleOf(event) {
  const who = event.class || "object";
  switch (event.type) {
    case "enter": return `${who} entered ${event.label}`;
    case "exit": return `${who} left ${event.label}`;
    case "dwell": return `${who} stayed in ${event.label}`;
    case "cross": return `${who} crossed ${event.label}`;
    case "camera-down": return "Camera down";
    case "camera-up": return "Camera up";
    default: return event.label || event.type;
  }
}

function detailsOf(event) {
  const isAlert = event.type === "alert";
  return [
    event.stream,
    (isAlert || event.type === "sound") && event.type,
    isAlert && (event.count > 1 ? `${event.count} at once` : event.class),
    event.type.startsWith("camera-") && event.label,
    event.zone,
    event.direction,
    event.seconds >= 1 && durationText(event.seconds),
  ].filter(Boolean).join(" · ");
}

class EventCard {
  item = fromTemplate("event");
  part = selector => this.item.querySelector(selector);
  hasAskedForThumbnail = false;

  show(event) {
    this.event = event;
    this.item.classList.toggle("alert", event.type === "alert");
    this.item.classList.toggle("camera-down", event.type === "camera-down");
    this.part(".title").textContent = titleOf(event);
    this.part("time").textContent = event.time.slice(11, 19);
    this.part(".about").textContent = detailsOf(event);
    this.part(".placeholder").textContent = {gone: "Picture deleted", pending: "Saving"}[event.snapshot] ?? "";
    this.part(".play").hidden = event.clip === "none";
    this.part(".play").textContent = {gone: "Clip deleted", pending: "Recording"}[event.clip] ?? "▶ Clip";
    this.part(".thumbnail").hidden = this.part("button").disabled = event.snapshot === "none" && event.clip === "none";
    this.part("button").onclick = () => viewer.open(event);
  }

  wantsThumbnail() {
    return this.event.snapshot === "ready" && !this.hasAskedForThumbnail;
  }

  async loadThumbnail() {
    this.hasAskedForThumbnail = true;
    const image = this.part("img");
    try {
      image.src = URL.createObjectURL(await (await getPatiently("snapshot", {event: this.event.id, small: 1})).blob());
      image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
      image.hidden = false;
    } catch (error) {
      // Only a lost connection is worth another try.
      await sleep(error.status ? 0 : 1000);
      this.hasAskedForThumbnail = Boolean(error.status);
    }
  }
}

class Viewer {
  dialog = document.querySelector("dialog");
  part = selector => this.dialog.querySelector(selector);
  /** It changes when the dialog opens or closes, after which the answers for an earlier event are dropped. */
  opening = 0;

  constructor() {
    this.dialog.addEventListener("close", () => this.dialog.open || this.clear());
    this.dialog.addEventListener("click", event => event.target === this.dialog && this.dialog.close());
  }

  clear() {
    ++this.opening;
    const video = this.part("video");
    video.onerror = video.onloadedmetadata = null;
    video.removeAttribute("src");
    video.load();
    URL.revokeObjectURL(this.part("img").src);
    this.part("img").removeAttribute("src");
    this.messages = {};
    for (const part of this.dialog.querySelectorAll("video, img, .message, a")) part.hidden = true;
  }

  say(subject, text) {
    this.messages[subject] = text;
    showText(this.part(".message"), Object.values(this.messages).filter(Boolean).join(" "));
  }

  open(event) {
    this.clear();
    this.part("h2").textContent = titleOf(event);
    this.part(".about").textContent = `${event.time.slice(0, 19).replace("T", " ")} · ${detailsOf(event)}`;
    this.dialog.showModal();
    const name = `${event.stream}-${event.time.slice(0, 19).replaceAll(":", "")}`;
    if (event.snapshot !== "none") this.load("snapshot", event, response => response.blob(), blob => this.showPicture(blob, name));
    if (event.clip !== "none") this.load("clip-link", event, response => response.json(), link => this.play(link, name));
  }

  /** Keeps asking for a file that is still being written. */
  async load(route, event, read, show) {
    const opening = this.opening;
    for (; opening === this.opening; await sleep(1000)) {
      const answer = await getPatiently(route, {event: event.id}).then(read).catch(error => error);
      if (opening !== this.opening) return;
      this.say(route, answer instanceof Error ? answer.message : "");
      if (!(answer instanceof Error)) return show(answer);
      if (!answer.message.includes("not ready")) return;
    }
  }

  showPicture(blob, name) {
    const href = this.part("img").src = URL.createObjectURL(blob);
    this.part("img").hidden = !this.part("video").hidden;
    Object.assign(this.part("a.picture"), {href, download: `${name}.${blob.type === "image/png" ? "png" : "jpg"}`, hidden: false});
  }

  play({url, extension}, name) {
    const video = this.part("video");
    Object.assign(this.part("a.clip"), {href: url, download: `${name}.${extension}`, hidden: false});
    const showVideo = isPlayable => {
      video.hidden = !isPlayable;
      this.part("img").hidden = isPlayable || !this.part("img").src;
      this.say("video", isPlayable ? "" : video.error?.code === MediaError.MEDIA_ERR_NETWORK
        ? "The clip could not be loaded."
        : "This browser cannot play the camera's video format. Download the clip, and open it in a player such as VLC.");
    };
    video.onerror = () => showVideo(false);
    video.onloadedmetadata = () => showVideo(video.videoWidth > 0);
    Object.assign(video, {autoplay: true, muted: true, src: url});
  }
}

const viewer = new Viewer();
