paths:
  /reports:
    post:
      operationId: resolveReport
      summary: Resolve a crash text, core or profile
      description: Needs the scope `read`. A body with no stack in it gets a 422 that lists the formats.
      parameters:
        - name: build_id
          in: query
          description: The builds that ran, for modules that the body gives no ID.
          schema: {type: array, items: {type: string}}
        - {name: project, in: query, description: Selects such builds by label., schema: {type: string}}
        - {name: version, in: query, description: Selects such builds by label., schema: {type: string}}
        - name: format
          in: query
          description: "`text` annotates a log in place; `pprof` and `folded` are for profile viewers."
          schema: {type: string, enum: [json, text, pprof, folded], default: json}
        - $ref: "#/components/parameters/Context"
      requestBody:
        required: true
        description: The report as it came. Its format is told from its content.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "200":
          description: The report
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
            text/plain:
              schema: {type: string}
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Problem"}
