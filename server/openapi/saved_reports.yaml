paths:
  /reports/shared:
    post:
      operationId: shareReport
      summary: Keep a report's raw stacks, and get the path of its page
      description: Needs the scope `read`. Takes what `POST /reports` takes.
      parameters:
        - {name: build_id, in: query, schema: {type: array, items: {type: string}}}
        - {name: project, in: query, schema: {type: string}}
        - {name: version, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/Format"
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "201":
          description: The report, which is kept until it is deleted
          content:
            application/json:
              schema:
                type: object
                required: [id, path, saved_by, saved_at]
                properties:
                  id: {type: string}
                  path: {type: string}
                  saved_by: {type: string}
                  saved_at: {type: string, format: date-time}
        default: {$ref: "#/components/responses/Problem"}
  /reports/{id}:
    get:
      operationId: getSavedReport
      summary: Resolve a kept report with the builds that there are now
      description: Needs the scope `read`. Builds that are named here replace those that were named with the report.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: build_id, in: query, schema: {type: array, items: {type: string}}}
        - {name: project, in: query, schema: {type: string}}
        - {name: version, in: query, schema: {type: string}}
        - {name: format, in: query, schema: {type: string, enum: [json, text, pprof, folded]}}
        - $ref: "#/components/parameters/Context"
      responses:
        "200":
          description: The report
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteSavedReport
      summary: Delete a kept report
      description: Needs the token that sent it, or the scope `admin`.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/Problem"}
components:
  parameters:
    Context:
      name: context
      in: query
      description: Gives each frame whose file was uploaded a `source`, with this many lines before and after its span.
      schema: {type: integer, minimum: 0, maximum: 50}
