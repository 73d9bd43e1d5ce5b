const ADVICE = {
  correct: "Other verdicts are drawn hatched below.",
  "wrong class": "Tag more videos of the classes that get confused.",
  "bad boundary": "Try denser rows with stride=8, and method=wtalc_plus in place of wtalc.",
  duplicate: "Raise the confidence.",
  background: "Add training videos tagged background.",
  missed: "Lower the confidence, or tag more varied videos.",
};
const CARDS_AT_ONCE = 12;
const control = Object.fromEntries(["threshold", "class", "order", "search", "more", "count", "videos", "errors", "controls"]
  .map((id) => [id, document.getElementById(id)]));
const isScored = data.videos.some((video) => video.truth);
let cards = new Map(), listed = [], shown = CARDS_AT_ONCE;

const view = {
  get threshold() { return control.threshold.valueAsNumber; },
  label: "",
  wants: ([label]) => !view.label || label === view.label,
  detections: (video) => video.detections.filter((found) => view.wants(found) && found[3] >= view.threshold),
  truth: (video) => (video.truth ?? []).filter(view.wants),
};

function verdicts(video) {
  const missed = view.truth(video).filter(([, , , noticed]) => noticed < view.threshold);
  return video.truth ? [...view.detections(video).map((found) => found[4]), ...missed.map(() => "missed")] : [];
}

const ORDERS = {
  name: () => 0,
  worst: (video) => {
    const all = verdicts(video), wrong = all.filter((verdict) => verdict !== "correct").length;
    return -wrong / (all.length + 0.5);
  },
  confident: (video) => -view.detections(video).reduce((best, found) => Math.max(best, found[3]), 0),
};

function drawErrors() {
  const all = listed.flatMap(verdicts);
  control.errors.querySelector("tbody").replaceChildren(...Object.entries(ADVICE).map(([verdict, advice]) => {
    const count = all.filter((each) => each === verdict).length;
    return element("tr", {}, element("th", { scope: "row" }, verdict), element("td", {}, count),
      element("td", {}, element("div", { class: "share", style: `width:${(100 * count) / (all.length || 1)}%` })),
      element("td", {}, advice));
  }));
}

function draw() {
  document.querySelector("output").textContent = view.threshold.toFixed(2);
  for (const card of cards.values()) card.draw(view);
  const found = listed.reduce((sum, video) => sum + view.detections(video).length, 0);
  control.count.textContent = `${found} detections in ${listed.length} of ${data.videos.length} videos`;
  drawErrors();
}

function list() {
  view.label = control.class.value;
  const text = control.search.value.toLowerCase(), rank = ORDERS[control.order.value];
  listed = data.videos
    .filter((video) => video.name.toLowerCase().includes(text))
    .filter((video) => !view.label || video.tags?.includes(view.label) || view.truth(video).length || video.detections.some(view.wants))
    .map((video) => [rank(video), video]).sort((a, b) => a[0] - b[0]).map(([, video]) => video);
  const next = new Map(listed.slice(0, shown).map((video) => [video, cards.get(video) ?? new Card(video)]));
  for (const [video, card] of cards) if (!next.has(video)) card.close();
  cards = next;
  control.videos.replaceChildren(...Array.from(cards.values(), (card) => card.node));
  control.more.hidden = shown >= listed.length;
  draw();
}

control.class.append(...data.classes.map((name) => element("option", { value: name }, name)));
control.errors.hidden = control.order.querySelector("[value=worst]").hidden = !isScored;
control.controls.addEventListener("submit", (event) => event.preventDefault());
control.threshold.addEventListener("input", draw);
for (const name of ["class", "order", "search"]) {
  control[name].addEventListener("input", () => { shown = CARDS_AT_ONCE; list(); });
}
control.more.addEventListener("click", () => { shown += CARDS_AT_ONCE; list(); });
list();
