// Plots of the chosen flight.
function plotFlight() {
  const track = chosenTrack(), dx = track.dt;
  const column = (rows, i, origin = 0) => rows.map(row => row[i] - origin);
  const errors = (key, factor) => Object.entries(data.tracks).map(([name, flights]) => {
    const flight = flights[element("case").value];
    return { name, dx: flight.dt, y: scaled(flight[key], factor) };
  });
  plot("position", "Position and setpoint (dotted), m", "s", ["x", "y", "z"].flatMap((name, i) => [
    { name, dx, y: column(track.position, i, track.setpoint[0][i]), line: { color: COLOURS[i] } },
    { dx, y: column(track.setpoint, i, track.setpoint[0][i]), line: { color: COLOURS[i], dash: "dot" }, showlegend: false },
  ]));
  plot("position-error", "Position error, cm", "s", errors("position_error", 100), "log");
  plot("attitude-error", "Attitude or heading error, °", "s", errors("attitude_error", 180 / Math.PI));
  plot("joints", "Joint angles, °", "s",
    track.joints[0].map((_, i) => ({ name: `joint ${i + 1}`, dx, y: scaled(column(track.joints, i), 180 / Math.PI) })));
}

plotFlight();
for (const id of ["pilot", "case"]) element(id).addEventListener("change", plotFlight);

function drawFrame(track, frame) {
  const centre = between(track.position, frame), project = lens(centre);
  const floor = Math.max(0, Math.min(...track.position.map(point => point[2])) - 2 * data.arm);
  drawGrid(project, centre, floor, 2 * data.arm);
  stroke(project, track.setpoint, "#9fd4b0", 1.5);
  drawCross(project, between(track.setpoint, frame), 0.25 * data.arm);
  drawFlight(project, track, frame);
}
