// The search box. It is outside the page, so typing never waits for one to load.

import { go, href, replace, route } from '../core/route.js';
import { View } from '../core/view.js';

const box = document.getElementById('search');

/** The names that hold every word of a search, with the one that is just that text first. */
export function matching(names, search) {
  const text = search.trim().toLowerCase();
  const words = text.split(/\s+/);
  const found = names.filter(name => words.every(word => name.toLowerCase().includes(word)));
  return found.sort((a, b) => (b.toLowerCase() === text) - (a.toLowerCase() === text));
}

export function focusSearch() {
  box.focus();
  box.select();
}

export function showSearch() {
  if (document.activeElement !== box) box.value = route().params.get('q') ?? '';
}

// No name holds a slash, so one typed here was meant as the shortcut.
box.onbeforeinput = event => event.data !== '/';

box.oninput = () => (route().path.join() === 'artifacts' ? replace : go)(href(['artifacts'], { q: box.value }));

box.form.onsubmit = async event => {
  event.preventDefault();
  const typed = box.value;
  // The list on show may be that of fewer letters. If this read fails, so does the list's, which says why.
  const [first] = matching(await new View(route()).all(['artifacts']).catch(() => []), typed);
  if (!first || box.value !== typed) return;
  box.blur();
  go(href(['artifacts', first]));
};
