// Asks for a token when the ledger wants one.

import { token } from '../core/api.js';
import { h } from '../core/dom.js';

const signOut = document.getElementById('sign-out');

signOut.onclick = () => {
  token.forget();
  location.reload();
};

export function showSignOut() {
  signOut.hidden = !token.get();
}

export function signInPage(proceed) {
  const onsubmit = event => {
    event.preventDefault();
    const { secret, remember } = event.target.elements;
    token.set(secret.value.trim(), remember.checked);
    secret.value = '';
    proceed();
  };
  return h('form.card.sign-in', { 'data-key': 'sign-in', onsubmit },
    h('h1', 'This ledger needs a token'),
    h('p.muted', 'One that can read is enough to look. It is sent only to this server, and is never part of a link.'),
    h('label', { for: 'token' }, 'Token'),
    h('input', {
      id: 'token', name: 'secret', type: 'password', required: true, 'data-focus': true, autocomplete: 'off',
      pattern: '\\s*[!-~]+\\s*', title: 'A token has no spaces or accented letters',
    }),
    h('label.check', h('input', { name: 'remember', type: 'checkbox' }), 'Remember it after this tab closes'),
    h('button.primary', 'Open the ledger'),
    token.get() && h('p.problem', { role: 'alert' }, 'The ledger refused that token. It may be mistyped or revoked.'));
}
