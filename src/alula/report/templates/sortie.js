// A sortie's replay: one vehicle from behind, and the pilot's images.
Object.assign(camera, { azimuth: Math.PI + 0.25, elevation: 0.3, distance: (data.wing.length ? 7 : 18) * data.arm + 1 });

function drawPictures(track, frame) {
  const entries = Object.entries(track.pictures), shelf = element("pictures");
  if (shelf.track !== track) {
    shelf.track = track;
    shelf.replaceChildren(...entries.map(([name, { shape: [height, width], white }]) => {
      const figure = document.createElement("figure");
      figure.append(Object.assign(document.createElement("canvas"), { width, height }), `${name}: white is ${+white.toPrecision(3)}`);
      return figure;
    }));
  }
  entries.forEach(([, picture], index) => {
    const [height, width] = picture.shape, image = new ImageData(width, height);
    const first = Math.floor(frame / picture.every) * width * height;
    picture.bytes ??= atob(picture.pixels);
    image.data.forEach((_, i) => { image.data[i] = i % 4 < 3 ? picture.bytes.charCodeAt(first + (i >> 2)) : 255; });
    shelf.children[index].firstChild.getContext("2d").putImageData(image, 0, 0);
  });
}

// The view follows the flight's direction over two seconds.
function heading(track, frame) {
  const at = seconds => between(track.position, Math.max(0, Math.min(track.position.length - 1, frame + seconds / track.dt)));
  const [x, y] = add(at(1), at(-1), -1);
  return Math.atan2(y, x + 0.5);
}

function drawFrame(track, frame) {
  const centre = between(track.position, frame), project = lens(centre, heading(track, frame));
  const [floor] = heightsOf(track, centre);
  // A wing flies far above the ground, so its grid is just below, where it shows the motion.
  drawGrid(project, centre, data.wing.length ? centre[2] - 4 * data.arm : floor, data.wing.length ? 8 * data.arm : 2);
  drawSolids(project, track, frame, centre, SIGHT, part => part.depth < camera.distance ? 0.35 : 1);
  stroke(project, [centre, [centre[0], centre[1], floor]], "#b6c0cc", 1);
  if (track.target) drawCross(project, between(track.target, frame), 0.2);
  drawFlight(project, track, frame);
  drawPictures(track, frame);
  const speed = Math.hypot(...between(track.velocity, frame)).toFixed(1);
  caption(`${speed} m/s · this episode ${track.succeeded ? "succeeds" : "fails"}`, track.succeeded);
}

function plotSortie() {
  const flown = flownAlike();
  plotPlan(chosenTrack(), flown.map(([name, track]) => ({ name, ...fromAbove(track.position) })));
  plot("speed", "Speed, m/s", "s", flown.map(([name, track]) => ({ name, dx: track.dt, y: track.velocity.map(v => Math.hypot(...v)) })));
  for (const title of Object.keys(chosenTrack().gauges)) {
    if (!element(title)) element("speed").parentNode.append(Object.assign(document.createElement("div"), { id: title }));
    plot(title, title, "s", flown.map(([name, track]) => ({ name, dx: track.dt, y: track.gauges[title] })));
  }
}

for (const id of ["pilot", "case"]) element(id).addEventListener("change", plotSortie);
plotSortie();
for (const chart of element("speed").parentNode.children) Plotly.Plots.resize(chart);
