// The 3D replay, on a plain canvas so that it needs no WebGL. The script that follows it defines drawFrame.
const add = (a, b, k = 1) => a.map((value, i) => value + k * b[i]);
const scaled = (a, k) => a.map(value => value * k);
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const unit = a => scaled(a, 1 / Math.hypot(...a));
const about = (axis, angle) => [Math.cos(angle / 2), ...scaled(axis, Math.sin(angle / 2))];

function rotate([w, ...v], vector) {
  const twice = scaled(cross(v, vector), 2);
  return add(add(vector, twice, w), cross(v, twice));
}

function between(rows, frame) {
  const index = Math.floor(frame), next = rows[Math.min(index + 1, rows.length - 1)];
  return add(rows[index], add(next, rows[index], -1), frame - index);
}

const canvas = element("replay"), pen = canvas.getContext("2d");
const camera = { azimuth: 0.7, elevation: 0.4, distance: 7 * data.arm };
const replay = { frame: 0, playing: true, last: 0 };
const chosenTrack = () => data.tracks[element("pilot").value][element("case").value];

function lens(target, heading = 0) {
  const { elevation, distance } = camera, azimuth = camera.azimuth + heading;
  const right = [-Math.sin(azimuth), Math.cos(azimuth), 0];
  const back = [Math.cos(azimuth) * Math.cos(elevation), Math.sin(azimuth) * Math.cos(elevation), Math.sin(elevation)];
  const up = cross(back, right), eye = add(target, back, distance);
  const project = point => {
    const ray = add(point, eye, -1), depth = -dot(ray, back), zoom = 1.5 * canvas.height / depth;
    return [canvas.width / 2 + zoom * dot(ray, right), canvas.height / 2 - zoom * dot(ray, up), depth];
  };
  return Object.assign(project, { eye, back, right });
}

function stroke(project, points, colour, width, fill) {
  pen.beginPath();
  let lifted = true;
  for (const [x, y, depth] of points.map(project)) {
    const behind = depth < 0.1 * camera.distance;
    if (!behind) lifted ? pen.moveTo(x, y) : pen.lineTo(x, y);
    lifted = behind;
  }
  Object.assign(pen, { strokeStyle: colour, fillStyle: fill, lineWidth: width * devicePixelRatio, lineCap: "round" });
  if (fill) pen.fill();
  pen.stroke();
}

function drawGrid(project, centre, floor, pitch) {
  const ticks = Array.from({ length: 17 }, (_, i) => (i - 8) * pitch);
  const [x, y] = centre.map(value => Math.round(value / pitch) * pitch);
  for (const a of ticks) {
    stroke(project, ticks.map(b => [x + a, y + b, floor]), "#d8dfe8", 1);
    stroke(project, ticks.map(b => [x + b, y + a, floor]), "#d8dfe8", 1);
  }
}

function drawVehicle(project, centre, attitude, joints) {
  const world = point => add(centre, rotate(attitude, point));
  const angles = [...joints];
  const rotors = data.rotors.map(r => ({ ...r, axis: r.hinge ? rotate(about(r.hinge, angles.shift() ?? 0), r.axis) : r.axis }));
  rotors.sort((a, b) => project(world(b.position))[2] - project(world(a.position))[2]);
  if (data.wing.length) stroke(project, data.wing.map(world), "#27303d", 2, "#c9d3e0d0");
  stroke(project, [centre, world([0.5 * data.arm, 0, 0])], "#d1342a", 5);
  for (const { position, axis, radius } of rotors) {
    const hub = add(position, axis, 0.12 * data.arm);
    const spoke = unit(cross(axis, Math.abs(axis[0]) < 0.9 ? [1, 0, 0] : [0, 1, 0]));
    const rim = Array.from({ length: 33 }, (_, i) => add(hub, rotate(about(axis, i * Math.PI / 16), spoke), radius));
    stroke(project, [[0, 0, 0], position, hub].map(world), "#27303d", 5);
    stroke(project, rim.map(world), "#1769c2", 1.5, "#1769c240");
    stroke(project, [hub, add(hub, axis, 0.45 * data.arm)].map(world), "#e8820c", 2.5);
  }
}

function drawFlight(project, track, frame) {
  const centre = between(track.position, frame), joints = track.joints ? between(track.joints, frame) : [];
  stroke(project, [...track.position.slice(0, frame + 1), centre], "#1769c2", 1.5);
  drawVehicle(project, centre, unit(between(track.attitude, frame)), joints);
}

function drawCross(project, point, size) {
  for (const axis of [[1, 0, 0], [0, 1, 0], [0, 0, 1]]) {
    stroke(project, [-size, size].map(k => add(point, axis, k)), "#1f9247", 2);
  }
}

function draw() {
  const track = chosenTrack(), { frame } = replay;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  drawFrame(track, frame);
  Object.assign(element("time"), { max: track.position.length - 1, value: frame });
  element("clock").value = `${(frame * track.dt).toFixed(2)} s`;
}

function animate(now) {
  if (replay.playing) {
    replay.frame = (replay.frame + (now - replay.last) / 1000 / chosenTrack().dt) % chosenTrack().position.length;
    draw();
  }
  replay.last = now;
  requestAnimationFrame(animate);
}

function play(playing) {
  replay.playing = playing;
  element("play").textContent = playing ? "Pause" : "Play";
}

function listCases() {
  const names = Object.keys(data.tracks[element("pilot").value]), chosen = element("case").value;
  element("case").replaceChildren(...names.map(name => new Option(name)));
  element("case").value = [chosen, "pose", "tracking", names[0]].find(name => names.includes(name));
}

function begin() {
  draw();
  requestAnimationFrame(animate);
}

element("pilot").append(...Object.keys(data.tracks).map(name => new Option(name)));
listCases();
for (const id of ["pilot", "case"]) {
  element(id).addEventListener("change", () => { listCases(); replay.frame = 0; draw(); });
}
element("play").onclick = () => play(!replay.playing);
element("time").oninput = event => { play(false); replay.frame = Number(event.target.value); draw(); };
canvas.onpointermove = event => {
  if (!event.buttons) return;
  camera.azimuth -= event.movementX / 150;
  camera.elevation = Math.max(-1.5, Math.min(1.5, camera.elevation + event.movementY / 150));
  draw();
};
canvas.onwheel = event => { event.preventDefault(); camera.distance *= Math.exp(event.deltaY / 800); draw(); };
