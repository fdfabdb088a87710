// The pipeline as a graph of artifacts and triggers, the part of it to draw, and its layout.

/** The nodes by id. Each is {id, section, name, up, down}, and a trigger's has its `trigger`. */
export function pipelineOf(triggers) {
  const nodes = new Map();
  const node = (section, name) => {
    const id = `${section}/${name}`;
    if (!nodes.has(id)) nodes.set(id, { id, section, name, up: new Set(), down: new Set() });
    return nodes.get(id);
  };
  const join = (from, to) => {
    from.down.add(to);
    to.up.add(from);
  };
  for (const trigger of triggers) {
    const own = Object.assign(node('triggers', trigger.trigger), { trigger });
    for (const input of trigger.inputs) join(node('artifacts', input.artifact), own);
    if (trigger.output) join(own, node('artifacts', trigger.output));
  }
  return nodes;
}

/** A node with its ancestors and descendants, the nearest first. */
export function relatives(start) {
  const found = new Set([start]);
  const seen = { up: new Set([start]), down: new Set([start]) };
  const queue = [[start, 'up'], [start, 'down']];
  for (const [node, direction] of queue) {
    for (const next of node[direction]) {
      if (seen[direction].has(next)) continue;
      seen[direction].add(next);
      found.add(next);
      queue.push([next, direction]);
    }
  }
  return [...found];
}

/** All the nodes, as each of `starts` in turn reaches them. */
export function spreadFrom(starts) {
  const found = new Set();
  for (const start of starts) {
    if (found.has(start)) continue;
    const reached = new Set([start]);
    for (const node of reached) for (const next of [...node.up, ...node.down]) reached.add(next);
    for (const node of reached) found.add(node);
  }
  return [...found];
}

const SIZES = { artifacts: { width: 190, height: 56 }, triggers: { width: 150, height: 44 } };

// The layout is costly, and seldom changes from one update to the next.
let last = { shape: null };

/** Places some nodes from left to right. It returns the size, a box for each id, and the points of each edge. */
export async function layOut(nodes) {
  const shown = new Set(nodes);
  const sorted = nodes.toSorted((a, b) => a.id < b.id ? -1 : 1);
  const edges = sorted.flatMap(node => [...node.down].filter(next => shown.has(next)).map(next => [node.id, next.id]));
  const shape = JSON.stringify([sorted.map(node => node.id), edges]);
  if (last.shape === shape) return last;
  const { Graph, layout } = await import('../vendor/dagre.esm.js');
  const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: 16, ranksep: 40, marginx: 6, marginy: 6 });
  for (const { id, section } of sorted) graph.setNode(id, { ...SIZES[section] });
  for (const [from, to] of edges) graph.setEdge(from, to, {});
  layout(graph);
  const { width, height } = graph.graph();
  last = { shape, width, height, boxes: new Map(sorted.map(({ id }) => [id, graph.node(id)])), lines: graph.edges().map(edge => graph.edge(edge).points) };
  return last;
}
