// A classic script, so that it runs before the page is first drawn.
document.documentElement.dataset.theme =
  localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
