paths:
  /builds/{id}/sources:
    post:
      operationId: offerSources
      summary: Offer a folder's files as a build's sources
      description: >-
        Needs the scope `upload`. List every file, and the answer has those that the build's tables name.
        Offer the same list again with their hashes, and it has those whose content is still to be sent.
      parameters:
        - $ref: "#/components/parameters/BuildID"
        - $ref: "#/components/parameters/Format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [files]
              properties:
                root: {type: string, description: The folder's absolute path.}
                files: {type: array, items: {$ref: "#/components/schemas/SourceFile"}}
      responses:
        "200":
          description: The offered paths that are wanted
          content:
            application/json:
              schema:
                type: object
                required: [matched, wanted]
                properties:
                  matched: {type: integer}
                  wanted: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listSources
      summary: List the files that a build's tables name
      description: Needs the scope `read`. A file with no hash was not uploaded.
      parameters:
        - $ref: "#/components/parameters/BuildID"
        - {name: missing, in: query, description: Only the files that were not uploaded., schema: {type: boolean}}
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Format"
      responses:
        "200":
          description: A page of files
          content:
            application/json:
              schema:
                type: object
                required: [sources, total, uploaded]
                properties:
                  sources: {type: array, items: {$ref: "#/components/schemas/SourceFile"}}
                  total: {type: integer}
                  uploaded: {type: integer}
                  next: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{id}/source:
    get:
      operationId: getSource
      summary: Download a source file
      description: Needs the scope `read`.
      parameters:
        - $ref: "#/components/parameters/BuildID"
        - {name: path, in: query, required: true, description: As a span has it., schema: {type: string}}
      responses:
        "200":
          description: The file
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /sources/{sha256}:
    put:
      operationId: putSource
      summary: Send the content of an offered source
      description: Needs the scope `upload`. At most 32 MiB.
      parameters:
        - {name: sha256, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "204": {description: Stored}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    SourceFile:
      type: object
      required: [path]
      properties:
        path: {type: string}
        sha256: {type: string}
