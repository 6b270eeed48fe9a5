// Runs before the page is drawn, so that a dark page never flashes white.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const chosen = () => localStorage.getItem("hive-theme") ?? "system";

  const apply = () => {
    const dark = chosen() === "system" ? system.matches : chosen() === "dark";
    document.documentElement.dataset.bsTheme = dark ? "dark" : "light";
    for (const button of document.querySelectorAll("button[data-theme]")) {
      button.ariaPressed = button.dataset.theme === chosen();
    }
    document.dispatchEvent(new Event("hive:theme"));
  };

  apply();
  system.addEventListener("change", apply);
  document.addEventListener("DOMContentLoaded", apply);
  document.addEventListener("click", ({ target }) => {
    if (target.matches("button[data-theme]")) {
      localStorage.setItem("hive-theme", target.dataset.theme);
      apply();
    }
  });
}
