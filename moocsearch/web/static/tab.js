// Notes that last as long as the tab. Where storage is blocked there are none.
export function remember(name, value) {
  try {
    sessionStorage.setItem(`moocsearch.${name}`, JSON.stringify(value));
  } catch {
    // The pages work without them.
  }
}

export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(`moocsearch.${name}`));
  } catch {
    return null;
  }
}
