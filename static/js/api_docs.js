const domNode = document.getElementById("api");

// Swagger UI has a dark theme of its own, under this class.
const page = document.documentElement;
const followTheme = () => page.classList.toggle("dark-mode", page.dataset.bsTheme === "dark");
followTheme();
document.addEventListener("hive:theme", followTheme);

// Left on, the validator would send the schema's address to another host.
// Deep links stay off: they put a link inside each button, which a screen reader cannot reach.
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null, defaultModelsExpandDepth: 0 });
