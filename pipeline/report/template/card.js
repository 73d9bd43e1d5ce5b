const classColours = new Map(data.classes.map((name, index) => [name, colour(index)]));
const CLOCK_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

function clock(seconds) {
  const tenths = Math.round(seconds * 10), rest = (tenths % 600) / 10;
  return tenths < 600 ? `${rest} s` : `${Math.floor(tenths / 600)}:${rest < 10 ? "0" : ""}${rest}`;
}

// One video: its player above activations, detections and truth on one time axis.
class Card {
  constructor(video) {
    this.video = video;
    this.stopAt = Infinity;
    this.player = element("video", { controls: "", preload: "metadata", "aria-label": video.name });
    this.playhead = element("div", { class: "playhead" });
    this.strip = element("div", { class: "strip", hidden: "" });
    this.curves = element("svg", { viewBox: `0 0 ${video.duration} 260`, preserveAspectRatio: "none", "aria-hidden": "true",
      click: (event) => this.play(video.duration * event.offsetX / this.curves.clientWidth, Infinity) });
    this.found = element("div", { class: "lane detections", "data-name": "Detections" });
    this.truth = element("div", { class: "lane truth", "data-name": "Truth" });
    this.truth.hidden = !video.truth;
    this.key = element("div", {});
    const axis = ticks(0, video.duration * 0.92, 8, CLOCK_STEPS).map((time) =>
      element("span", { style: `left:${this.percent(time)}` }, clock(time)));
    const tags = video.tags ? `Tagged ${video.tags.join(", ") || "background"} · ` : "";
    this.node = element("article", { class: "panel card" },
      element("h3", {}, video.name),
      element("p", { class: "muted" }, `${tags}Likeliest ${video.likeliest[0]} · ${clock(video.duration)}`),
      this.player,
      element("div", { class: "lanes" }, this.strip, element("div", { class: "lane", "data-name": "Activation" }, this.curves),
        this.found, this.truth, element("div", { class: "axis" }, ...axis), this.playhead),
      this.key);
    this.player.addEventListener("error", () => this.showStrip());
    this.player.addEventListener("loadedmetadata", () => this.player.videoWidth || this.showStrip());
    this.player.addEventListener("play", () => this.follow());
    this.player.addEventListener("seeked", () => this.follow());
    if (video.source) this.player.src = video.source;
    else this.showStrip();
  }

  percent(seconds) {
    return `${(100 * seconds) / this.video.duration}%`;
  }

  showStrip() {
    this.player.hidden = this.playhead.hidden = true;
    if (!this.video.preview) return;
    this.strip.hidden = false;
    this.strip.replaceChildren(element("img", { src: this.video.preview, style: `width:${this.percent(this.video.previewSeconds)}`,
      alt: "Thumbnails", title: "The browser cannot find or play this video" }));
  }

  play(start, end) {
    if (this.player.hidden) return;
    for (const other of document.querySelectorAll("video")) if (other !== this.player) other.pause();
    this.player.currentTime = start;
    this.stopAt = end;
    this.player.play().catch(() => {});  // a pause may overtake it
  }

  follow() {
    cancelAnimationFrame(this.frame);
    this.playhead.style.left = this.percent(Math.min(this.player.currentTime, this.video.duration));
    if (this.player.currentTime >= this.stopAt) {
      this.player.pause();
      this.stopAt = Infinity;
    }
    if (!this.player.paused) this.frame = requestAnimationFrame(() => this.follow());
  }

  // Segments that overlap in time go on rows of their own.
  drawSegments(lane, segments) {
    const rowEnds = [];
    lane.replaceChildren(...segments.toSorted((a, b) => a.start - b.start).map(({ label, start, end, remark, wrong }) => {
      const free = rowEnds.findIndex((rowEnd) => rowEnd <= start), row = free < 0 ? rowEnds.length : free;
      rowEnds[row] = end;
      const title = `${label}, ${clock(start)} to ${clock(end)}${remark}`;
      const [from, to] = [start, end].map((time) => Math.min(time, this.video.duration));
      return element("button", { type: "button", class: wrong ? "segment wrong" : "segment", title, "aria-label": title,
        style: `--colour:${classColours.get(label)};left:${this.percent(from)};width:${this.percent(to - from)};top:${18 * row}px`,
        click: () => this.play(start, end) });
    }));
    lane.style.height = `${18 * rowEnds.length}px`;
  }

  draw(view) {
    const { video } = this;
    this.curves.replaceChildren(...video.curves.filter(view.wants).map(([label, levels]) => {
      const heights = Array.from(atob(levels), (level) => 258 - level.charCodeAt(0));
      const points = heights.map((y, i) => `${video.firstPoint + i * video.pointStep},${y}`).join("L");
      const beyond = video.duration * 1.1;
      return element("path", { style: `--colour:${classColours.get(label)}`,
        d: `M${-beyond},300V${heights[0]}H0L${points}H${beyond}V300` });
    }));
    const drawn = [...video.curves.filter(view.wants), ...view.detections(video), ...view.truth(video)];
    this.key.replaceChildren(legend(Array.from(new Set(drawn.map(([label]) => label)), (label) => [label, classColours.get(label)])));
    this.drawSegments(this.found, view.detections(video).map(([label, start, end, confidence, verdict]) => (
      { label, start, end, wrong: verdict && verdict !== "correct",
        remark: `, confidence ${confidence.toFixed(2)}${verdict ? `, ${verdict}` : ""}` })));
    this.drawSegments(this.truth, view.truth(video).map(([label, start, end, noticed]) => (
      { label, start, end, wrong: noticed < view.threshold, remark: noticed < view.threshold ? ", missed" : "" })));
  }

  close() {
    this.player.removeAttribute("src");
    this.player.load();
  }
}
