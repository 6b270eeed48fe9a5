// Draws the figures that the server made, in the colours of the current theme, and says which filter was picked.
// A downloaded report holds this file as it is, so it imports nothing.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const isReport = Boolean(document.querySelector("main.report"));

function toned(trace) {
  if (trace.type === "bar") return { ...trace, marker: { color: trace.meta.map((tone) => colour(`chart-${tone}`)) } };
  const color = colour(`chart-${trace.meta}`);
  if (trace.type === "heatmap") return { ...trace, colorscale: [[0, colour("info-wash")], [1, color]] };
  const bars = trace.error_y && { error_y: { ...trace.error_y, color } };
  return { ...trace, ...bars, marker: { ...trace.marker, color }, line: { color, width: 1.5 }, cliponaxis: false };
}

function draw(plot) {
  const { data, layout } = JSON.parse(plot.dataset.figure);
  const family = getComputedStyle(plot).fontFamily;
  const axis = { fixedrange: true, showgrid: false, zeroline: false, exponentformat: "e" };
  // A report may be printed, where nothing can be pointed at to read its figure.
  const hasScale = Boolean(layout.yaxis?.visible) || isReport;
  const isNew = !plot.data;
  Plotly.react(
    plot,
    data.map(toned),
    {
      hovermode: "closest",
      ...layout,
      dragmode: Boolean(layout.meta?.drag) && "select",
      selectdirection: layout.meta?.drag?.y ? "d" : "h",
      showlegend: false,
      margin: { t: 6, r: 8, b: layout.xaxis.visible === false ? 6 : 20, l: 8 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family, size: 11, color: colour("faint") },
      hoverlabel: { bgcolor: colour("ink"), bordercolor: colour("ink"), font: { family, color: colour("surface") } },
      xaxis: { ...axis, showline: true, linecolor: colour("line"), tickangle: 0, automargin: hasScale, ...layout.xaxis },
      yaxis: { ...axis, visible: hasScale, nticks: isReport ? 4 : 0, showgrid: hasScale, gridcolor: colour("line"), automargin: true, ...layout.yaxis },
      ...(layout.yaxis2 && { yaxis2: { ...axis, visible: false, ...layout.yaxis2 } }),
      shapes: layout.shapes?.map((shape) => ({ ...shape, line: { color: colour("faint"), width: 1, dash: "dot" } })),
    },
    { displayModeBar: false, responsive: true, doubleClick: false },
  );
  if (isNew) listen(plot, layout.meta);
}

// The filter for what a drag touched along one axis. Each bar is taken whole.
function dragged({ key, ranges, values, reach = 0 }, ends, axis) {
  const [from, to] = ends.map((end) => axis.d2c(end)).sort((a, b) => a - b);
  const touched = (ranges ?? values)?.filter(([at]) => axis.d2c(at) + reach >= from && axis.d2c(at) - reach <= to);
  if (!touched) return `${Number(from.toPrecision(4))} <= ${key} <= ${Number(to.toPrecision(4))}`;
  if (!touched.length) return null;
  if (values) return `${key} = ${touched.map(([, value]) => value).join(", ")}`;
  const [start, end] = [touched[0][1], touched.at(-1)[2]];
  return start || /[<]=? \S+( \S+)?$/.test(end) ? start + end : null;
}

function listen(plot, { links, drag } = {}) {
  const pick = (conditions) => plot.dispatchEvent(new CustomEvent("hive:pick", { bubbles: true, detail: conditions }));
  plot.on("plotly_click", ({ points }) => {
    const picked = points.find((point) => point.customdata)?.customdata;
    if (picked) (links ? location.assign(picked) : pick(picked));
  });
  plot.on("plotly_selected", (selection) => {
    if (!selection?.range) return;
    const axes = Object.entries(drag);
    const conditions = axes.map(([name, bins]) => dragged(bins, selection.range[name], plot._fullLayout[`${name}axis`]));
    if (conditions.some(Boolean)) pick(conditions.filter(Boolean));
    else draw(plot);
  });
}

const drawAll = (root) => root.querySelectorAll("[data-figure]").forEach(draw);

// The theme is also announced once when the page has loaded. A report has no theme.
if (isReport) drawAll(document);
document.addEventListener("hive:theme", () => drawAll(document));
document.addEventListener("htmx:afterSwap", ({ target }) => drawAll(target));
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target.matches?.("[data-figure]")) Plotly.purge(target);
});
