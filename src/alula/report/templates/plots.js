// Plotting, and the learning curves.
const element = id => document.getElementById(id);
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

const curves = wanted => Object.entries(data.curves).filter(([name]) => wanted(name))
  .map(([name, y]) => ({ name: name.replace("reward/", "").replace("_", " "), x0: 1, dx: data.every, y }));
plot("reward", "Reward per step, and its terms", "update", curves(name => name.startsWith("reward") && !(data.tracks && name === "reward/alive")));
plot("errors", data.tracks ? "Errors, m and rad" : "Errors", "update", curves(name => name.endsWith("_error")), "log");
plot("return", "Return of an episode", "update", curves(name => name === "return"));
plot("others", "Other figures", "update", curves(name => !/^reward|^return$|_error$/.test(name)));
