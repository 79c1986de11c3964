// Loaded first in every process that local mode starts, so that none outlives the server, even after `kill -9`.
// The channel to the server closes however the server ends.

function dieWithGroup(): void {
  process.kill(-process.pid, 'SIGKILL');
}

if (process.send) {
  if (!process.connected) dieWithGroup();
  process.on('disconnect', dieWithGroup);
  process.channel?.unref();
}
// A process that this one forks has a different parent, and so must not load the tether too.
process.execArgv = [];
