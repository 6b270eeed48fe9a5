const domNode = document.getElementById("api");

// Left on, the validator would send the schema's address to another host.
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null, deepLinking: true, defaultModelsExpandDepth: 0 });
