paths:
  /builds/{id}/artifacts/{sha256}:
    get:
      operationId: getArtifact
      summary: Download one of a build's files
      description: Needs the scope `read`. The file comes as it was stored, indexed or not.
      parameters:
        - $ref: "#/components/parameters/BuildID"
        - {name: sha256, in: path, required: true, schema: {type: string}}
        - {name: Range, in: header, schema: {type: string}}
      responses:
        "200": {description: The file, content: {application/octet-stream: {}}}
        "206": {description: The range, content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Problem"}
