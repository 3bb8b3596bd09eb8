// A task's own charts. One with frames is a replay.
// Every holder is laid out before any is drawn in, as each one's width depends on those after it.
const holders = data.charts.map(({ layout }, index) => {
  const holder = element("charts").appendChild(document.createElement("div"));
  holder.id = `chart-${index}`;
  Object.assign(holder.style, { height: `${layout.height ?? 340}px`, flexBasis: layout.height ? "100%" : "" });
  return holder;
});
data.charts.forEach(({ data: traces, layout, frames }, index) => {
  const animate = (names, duration) =>
    [names, { mode: "immediate", fromcurrent: true, frame: { duration, redraw: false }, transition: { duration: 0 } }];
  const buttons = [["Play", null, 80], ["Pause", [null], 0]]
    .map(([label, ...how]) => ({ label, method: "animate", args: animate(...how) }));
  const controls = frames && {
    updatemenus: [{ type: "buttons", direction: "left", x: 0, y: -0.12, xanchor: "left", showactive: false, buttons }],
    sliders: [{
      x: 0.15, y: -0.06, len: 0.85, ticklen: 0, minorticklen: 0,
      steps: frames.map(({ name }) => ({ label: name, method: "animate", args: animate([name], 0) })),
    }],
  };
  for (const axis of [layout.xaxis, layout.yaxis]) axis.automargin = true;
  Plotly.newPlot(holders[index], {
    data: traces,
    frames,
    layout: { colorway: COLOURS, margin: { l: 50, r: 10, t: 45, b: 45 }, ...controls, ...layout,
      title: { ...layout.title, font: { size: 15 } } },
    config: { responsive: true, displayModeBar: false },
  });
});
