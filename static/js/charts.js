// Draws the figures that the server made, in the colours of the current theme, and says which filter was picked.
// A downloaded report holds this file as it is, so it imports nothing.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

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
  const hasScale = Boolean(layout.yaxis?.visible);
  const isNew = !plot.data;
  Plotly.react(
    plot,
    data.map(toned),
    {
      hovermode: "closest",
      dragmode: false,
      ...layout,
      selectdirection: "h",
      showlegend: false,
      margin: { t: 6, r: 8, b: layout.xaxis.visible === false ? 6 : 20, l: 8 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family, size: 11, color: colour("faint") },
      hoverlabel: { bgcolor: colour("ink"), bordercolor: colour("ink"), font: { family, color: colour("surface") } },
      xaxis: { ...axis, showline: true, linecolor: colour("line"), tickangle: 0, automargin: hasScale, ...layout.xaxis },
      yaxis: { ...axis, visible: false, showgrid: hasScale, gridcolor: colour("line"), automargin: true, ...layout.yaxis },
      ...(layout.yaxis2 && { yaxis2: { ...axis, visible: false, ...layout.yaxis2 } }),
      shapes: layout.shapes?.map((shape) => ({ ...shape, line: { color: colour("faint"), width: 1, dash: "dot" } })),
    },
    { displayModeBar: false, responsive: true, doubleClick: false },
  );
  if (isNew) listen(plot, data[0], layout.meta);
}

function listen(plot, trace, meaning) {
  const pick = (conditions) => plot.dispatchEvent(new CustomEvent("hive:pick", { bubbles: true, detail: conditions }));
  plot.on("plotly_click", ({ points }) => {
    const picked = points.find((point) => point.customdata)?.customdata;
    if (picked && meaning === "links") location.assign(picked);
    else if (picked) pick(meaning === "both" ? picked : [picked[0]]);
  });
  plot.on("plotly_selected", (selection) => {
    if (!selection?.range) return;
    const position = plot._fullLayout.xaxis.d2c;
    const [from, to] = selection.range.x.map((end) => position(end)).sort((a, b) => a - b);
    // Each bar that the drag touched is taken whole.
    const reach = (trace.width ?? 0) / 2;
    const touched = trace.customdata.filter((_, at) => position(trace.x[at]) + reach >= from && position(trace.x[at]) - reach <= to);
    const [start, end] = [touched[0]?.[1], touched.at(-1)?.[2]];
    if (touched.length && (start || end.includes("<"))) pick([start + end]);
    else draw(plot);
  });
}

const drawAll = (root) => root.querySelectorAll("[data-figure]").forEach(draw);

// The theme is also announced once when the page has loaded. A report has no theme.
if (!document.documentElement.dataset.bsTheme) drawAll(document);
document.addEventListener("hive:theme", () => drawAll(document));
document.addEventListener("htmx:afterSwap", ({ target }) => drawAll(target));
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target.matches?.("[data-figure]")) Plotly.purge(target);
});
