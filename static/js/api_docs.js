const domNode = document.getElementById("api");

// Left on, the validator would send the schema's address to another host.
// Deep links stay off: they put a link inside each button, which a screen reader cannot reach.
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null, defaultModelsExpandDepth: 0 });
