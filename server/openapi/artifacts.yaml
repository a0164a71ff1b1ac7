paths:
  /artifacts/{name}:
    put:
      operationId: putArtifact
      summary: Upload a file
      description: Needs the scope `upload`. Any 2xx means that the file is durable.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/Project"
        - $ref: "#/components/parameters/Version"
        - $ref: "#/components/parameters/Commit"
        - {name: build_id, in: query, description: For a file that names no build., schema: {type: string}}
        - {name: wait, in: query, description: Whether to wait for the index., schema: {type: boolean, default: true}}
        - $ref: "#/components/parameters/Format"
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "200": {$ref: "#/components/responses/Uploaded", description: Nothing was new}
        "201": {$ref: "#/components/responses/Uploaded", description: Stored and indexed}
        "202": {$ref: "#/components/responses/Uploaded", description: "Stored, and being indexed"}
        default: {$ref: "#/components/responses/Problem"}
components:
  responses:
    Uploaded:
      description: Every build that the file changed, its own first
      content:
        application/json:
          schema:
            type: object
            required: [builds]
            properties:
              builds: {type: array, items: {$ref: "#/components/schemas/Build"}}
