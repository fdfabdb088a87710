// Light, dark, or as the system has it.

const STORED = 'partledger.theme';
const THEMES = ['auto', 'light', 'dark'];
const button = document.getElementById('theme');

function apply(theme) {
  document.documentElement.dataset.theme = theme;
  button.textContent = `Theme: ${theme}`;
}

button.onclick = () => {
  const theme = THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length];
  localStorage.setItem(STORED, theme);
  apply(theme);
};

apply(localStorage.getItem(STORED) ?? 'auto');
