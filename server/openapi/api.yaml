openapi: 3.1.0
info:
  title: wherefrom
  version: "1"
  description: Upload binaries, then ask where their addresses come from.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: /api/v1
security:
  - bearer: []
  - basic: []
paths:
  /openapi.json:
    get:
      operationId: getOpenAPI
      summary: This document
      responses:
        "200": {description: The OpenAPI document}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: The token is the password; the user is ignored.}
  parameters:
    Format:
      {name: format, in: query, description: "`text` gives a person's view.", schema: {type: string, enum: [json, text]}}
    After:
      {name: after, in: query, description: The `next` of the page before., schema: {type: string}}
    Limit:
      {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
  responses:
    Problem:
      description: An error, whose `detail` names the cause and the remedy
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    Problem:
      type: object
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
