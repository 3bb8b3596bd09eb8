// Tracking plots of the chosen flight, and the learning curves.
const COLOURS = ["#1769c2", "#e8820c", "#1f9247", "#d1342a", "#8552b8", "#7a5647", "#c9569f", "#5b6675"];

function plot(id, title, across, traces, type = "linear") {
  element(id).hidden = !traces.length;
  const layout = {
    title: { text: title, font: { size: 15 } },
    xaxis: { title: { text: across } },
    yaxis: { type },
    colorway: COLOURS,
    margin: { l: 50, r: 10, t: 45, b: 45 },
  };
  Plotly.react(id, traces.map(trace => ({ mode: "lines", ...trace })), layout, { responsive: true, displayModeBar: false });
}

function plotFlight() {
  const track = chosenTrack(), dx = data.dt;
  const column = (rows, i, origin = 0) => rows.map(row => row[i] - origin);
  const errors = (key, factor) =>
    Object.entries(data.tracks).map(([name, cases]) => ({ name, dx, y: scaled(cases[element("case").value][key], factor) }));
  plot("position", "Position and setpoint (dotted), m", "s", ["x", "y", "z"].flatMap((name, i) => [
    { name, dx, y: column(track.position, i, track.setpoint[0][i]), line: { color: COLOURS[i] } },
    { dx, y: column(track.setpoint, i, track.setpoint[0][i]), line: { color: COLOURS[i], dash: "dot" }, showlegend: false },
  ]));
  plot("position-error", "Position error, cm", "s", errors("position_error", 100), "log");
  plot("attitude-error", "Attitude or heading error, °", "s", errors("attitude_error", 180 / Math.PI));
  plot("joints", "Joint angles, °", "s",
    track.joints[0].map((_, i) => ({ name: `joint ${i + 1}`, dx, y: scaled(column(track.joints, i), 180 / Math.PI) })));
}

const curves = wanted => Object.entries(data.curves).filter(([name]) => wanted(name))
  .map(([name, y]) => ({ name: name.replace("reward/", "").replace("_", " "), x0: 1, dx: data.every, y }));
plot("reward", "Reward per step, and its terms", "update", curves(name => name.startsWith("reward") && name !== "reward/alive"));
plot("errors", "Errors, m and rad", "update", curves(name => name.endsWith("_error")), "log");
plotFlight();
for (const id of ["pilot", "case"]) element(id).addEventListener("change", plotFlight);
