paths:
  /artifacts:
    post:
      operationId: offerArtifacts
      summary: Ask which files the server lacks
      description: Needs the scope `upload`. Each file that is not missing counts as uploaded again, so its build gets the labels.
      parameters:
        - $ref: "#/components/parameters/Format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [files]
              properties:
                project: {type: string}
                version: {type: string}
                commit: {type: string}
                files: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/OfferedFile"}}
      responses:
        "200":
          description: The files to send, and the builds of the others
          content:
            application/json:
              schema:
                type: object
                required: [missing, builds, max_size]
                properties:
                  missing: {type: array, items: {$ref: "#/components/schemas/OfferedFile"}}
                  builds: {type: array, items: {$ref: "#/components/schemas/Build"}}
                  max_size: {type: integer, format: int64, description: Most bytes in one file.}
        default: {$ref: "#/components/responses/Problem"}
  /artifacts/{name}:
    put:
      operationId: putArtifact
      summary: Upload a file or a package
      description: >-
        Needs the scope `upload`. The body is a binary, compressed or not, or a .deb, .rpm, .zip or .tar, each of
        whose binaries is stored. Any 2xx means that they are all durable.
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
  schemas:
    OfferedFile:
      type: object
      required: [name, sha256, build_id]
      properties:
        name: {type: string}
        sha256: {type: string}
        build_id: {type: string, description: A file that names no build goes by its SHA-256.}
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
