// The pipeline as a picture, coloured by the status or for one day.

import { h } from '../core/dom.js';
import { number } from '../core/format.js';
import { go, here, href } from '../core/route.js';
import { keysOf } from '../core/selection.js';
import { concernLabel, concernState, readConcerns } from '../parts/concerns.js';
import { describe, stateOf } from '../parts/counts.js';
import { layOut, pipelineOf, relatives, spreadFrom } from '../parts/pipeline.js';
import { code, heading, mark, nothing } from '../parts/widgets.js';

// More nodes than this cannot be read, and take too long to lay out.
const MOST_NODES = 80;

export async function graphPage(view) {
  const [triggers, concerns] = await Promise.all([view.triggers(), readConcerns(view)]);
  const [around, day] = [view.params.get('around'), view.params.get('day')];
  const pipeline = pipelineOf(triggers);
  const troubles = Map.groupBy(concerns, ({ artifact, trigger }) => trigger ? `triggers/${trigger}` : `artifacts/${artifact}`);
  const centre = pipeline.get(`artifacts/${around}`);
  const troubled = [...troubles.keys()].map(id => pipeline.get(id)).filter(Boolean);
  const nodes = around ? centre ? relatives(centre) : [] : spreadFrom([...troubled, ...pipeline.values()]);
  const onsubmit = event => {
    event.preventDefault();
    go(here(Object.fromEntries(new FormData(event.target))));
  };
  const box = (label, name, attributes) => h('label.control', h('span', label), h('input', { name, value: view.params.get(name), autocomplete: 'off', ...attributes }));
  return [
    heading({
      title: 'Graph',
      note: around ? `What ${around} is made from, and what is made from it.` : 'Artifacts, and the triggers that join them.',
      aside: h('form.controls', { onsubmit, 'aria-label': 'Narrow and colour the graph' },
        box('Around', 'around', { type: 'text', placeholder: 'an artifact', size: 16 }), box('Day', 'day', { type: 'date' }),
        h('button', 'Show'), (around || day) && h('a.button.quiet', { href: href(['graph']) }, 'Clear')),
    }),
    h('section.card',
      nodes.length > MOST_NODES && h('p.notice',
        `These are ${MOST_NODES} of ${number(nodes.length)} artifacts and triggers, the nearest to ${nodes[0].name}. Centre the graph on an artifact to see what lies beyond it.`),
      nodes.length > 0 ? await picture(view, nodes.slice(0, MOST_NODES), troubles, centre)
        : nothing(around ? `No trigger reads or makes ${around}.` : ['No triggers yet. ', code('ledgerctl trigger --help'), ' shows how to set one.'])),
  ];
}

async function picture(view, nodes, troubles, centre) {
  const { width, height, boxes, lines } = await layOut(nodes);
  const day = view.params.get('day');
  const draw = node => {
    const { x, y, width: w, height: tall } = boxes.get(node.id);
    const beyond = [...node.up, ...node.down].filter(next => !boxes.has(next.id)).length;
    const isArtifact = !node.trigger;
    return h('li.vertex', { 'data-key': node.id, class: `${node.section} ${node === centre ? 'centre' : ''}`, style: `left: ${x - w / 2}px; top: ${y - tall / 2}px; width: ${w}px; height: ${tall}px` },
      day && isArtifact ? view.later(async () => face(node, await dayState(view, node.name, day)), h('span', face(node, { text: '…' })))
        : face(node, presentState(node, troubles.get(node.id))),
      isArtifact && h('a.recentre', { href: here({ around: node.name }), title: 'Centre the graph here', 'aria-label': `Centre the graph on ${node.name}` }, beyond > 0 ? `+${beyond}` : '◎'));
  };
  // The order of the nodes is that of reading, for the keyboard.
  const ordered = nodes.toSorted((a, b) => boxes.get(a.id).x - boxes.get(b.id).x || boxes.get(a.id).y - boxes.get(b.id).y);
  return h('div.graph', h('div.canvas', { style: `width: ${width}px; height: ${height}px` },
    h('svg', { width, height, 'aria-hidden': 'true' }, lines.map(points => h('path', { d: arrow(points) }))),
    h('ul', ordered.map(draw))));
}

function face({ section, name, up }, { state = 'other', text, selection }) {
  const from = up.size > 0 ? `, after ${[...up].slice(0, 5).map(node => node.name).join(', ')}` : '';
  return h('a.face', { href: href([section, name], selection), 'data-state': state, title: `${name}: ${text}${from}` },
    h('strong', name), h('span.row', mark(state), h('span', text)));
}

function presentState({ trigger }, concerns) {
  if (concerns) return { state: concernState(concerns[0]), text: concerns.map(concern => `${number(concern.count)} ${concernLabel(concern)}`).join(', ') };
  if (trigger) return trigger.paused ? { state: 'paused', text: 'paused' } : { state: 'ready', text: 'active' };
  return { state: 'ready', text: 'nothing late' };
}

/** The state of the windows that a day touches, in the zone of the artifact's own time key. */
async function dayState(view, name, day) {
  try {
    const [key] = keysOf(await view.get(['artifacts', name, 'schema']));
    const selection = key?.isTime ? { [`from.${key.name}`]: day, [`to.${key.name}`]: day } : {};
    const counts = await view.get(['artifacts', name, 'coverage'], selection, { columns: 31, rows: 1 });
    return { state: stateOf(counts), text: describe(counts), selection };
  } catch (problem) {
    if (problem.status !== 400 && problem.status !== 404) throw problem;
    return { text: problem.message };
  }
}

/** A smooth line through an edge's points, with a head. */
function arrow([start, ...rest]) {
  const [before, end] = [start, ...rest].slice(-2);
  const bends = rest.slice(0, -1).map((point, i) => `Q${point.x},${point.y} ${(point.x + rest[i + 1].x) / 2},${(point.y + rest[i + 1].y) / 2}`);
  const angle = Math.atan2(end.y - before.y, end.x - before.x);
  const barb = turn => `${end.x - 7 * Math.cos(angle + turn)},${end.y - 7 * Math.sin(angle + turn)}`;
  return `M${start.x},${start.y} ${bends.join(' ')} L${end.x},${end.y} M${barb(0.5)} L${end.x},${end.y} L${barb(-0.5)}`;
}
