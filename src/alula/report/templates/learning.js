// The learning curves.
const curves = wanted => Object.entries(data.curves).filter(([name]) => wanted(name))
  .map(([name, y]) => ({ name: name.replace("reward/", "").replace("_", " "), x0: 1, dx: data.every, y }));
plot("reward", "Reward per step, and its terms", "update", curves(name => name.startsWith("reward") && !(data.tracks && name === "reward/alive")));
plot("errors", data.tracks ? "Errors, m and rad" : "Errors", "update", curves(name => name.endsWith("_error")), "log");
plot("return", "Return of an episode", "update", curves(name => name === "return"));
plot("others", "Other figures", "update", curves(name => !/^reward|^return$|_error$/.test(name)));
