// Draws the figures that the server made, in the colours of the current theme.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function draw(plot) {
  const { data, layout } = JSON.parse(plot.dataset.figure);
  const family = getComputedStyle(plot).fontFamily;
  const axis = { fixedrange: true, showgrid: false, zeroline: false };
  Plotly.react(
    plot,
    data.map((trace) => ({ ...trace, marker: { color: trace.meta.map((tone) => colour(`chart-${tone}`)) } })),
    {
      ...layout,
      margin: { t: 4, r: 8, b: 20, l: 8 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family, size: 11, color: colour("faint") },
      hovermode: "closest",
      hoverlabel: { bgcolor: colour("ink"), bordercolor: colour("ink"), font: { family, color: colour("surface") } },
      xaxis: { ...axis, showline: true, linecolor: colour("line"), tickangle: 0, exponentformat: "e", ...layout.xaxis },
      yaxis: { ...axis, visible: false },
    },
    { displayModeBar: false, responsive: true },
  );
}

const plotsIn = (root) => root.querySelectorAll("[data-figure]");

// The theme is also announced once when the page has loaded.
document.addEventListener("hive:theme", () => plotsIn(document).forEach(draw));
document.addEventListener("htmx:afterSwap", ({ target }) => plotsIn(target).forEach(draw));
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target.matches?.("[data-figure]")) Plotly.purge(target);
});
